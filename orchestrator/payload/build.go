package payload

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/upsim/upsim/internal/manifest"
)

// New builds a release from copies of objects. Files are taken in the order of
// their names, and no profile is asked of them. With no version, they are plain
// manifests.
func New(version string, files []File) (*Release, error) {
	release := &Release{Version: version, Plain: version == ""}
	files = slices.Clone(files)
	slices.SortStableFunc(files, func(a, b File) int { return cmp.Compare(a.Name, b.Name) })
	for _, file := range files {
		for _, object := range file.Objects {
			object, err := adopt(object)
			if err != nil {
				return nil, manifest.Errorf(file.Name, 0, "%v", err)
			}
			if (Options{}).admits(object, version) {
				release.Manifests = append(release.Manifests, &Manifest{File: file.Name, Object: object})
			}
		}
	}
	if err := release.finish(nil); err != nil {
		return nil, err
	}
	return release, nil
}

// Rewrite returns a release with the same version and image, whose objects are
// what rewrite makes of these. It hands rewrite a copy of each, which it may
// change and return. Returning nil drops the manifest.
func (r *Release) Rewrite(rewrite func(*unstructured.Unstructured) *unstructured.Unstructured) (*Release, error) {
	next := &Release{Version: r.Version, Image: r.Image, Plain: r.Plain, Warnings: slices.Clone(r.Warnings)}
	for _, m := range r.Manifests {
		object := rewrite(m.Object.DeepCopy())
		if object == nil {
			continue
		}
		object, err := adopt(object)
		if err != nil {
			return nil, manifest.Errorf(m.File, m.Line, "%v", err)
		}
		next.Manifests = append(next.Manifests, &Manifest{File: m.File, Line: m.Line, IgnoredNamespace: m.IgnoredNamespace, Object: object})
	}
	if err := next.finish(nil); err != nil {
		return nil, err
	}
	return next, nil
}

// adopt returns a checked copy of an object that was built in code.
func adopt(object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if object == nil {
		return nil, errors.New("an object is nil")
	}
	content, err := copyValue(object.Object, 0)
	if err != nil {
		return nil, err
	}
	object = manifest.Convert(&unstructured.Unstructured{Object: content.(map[string]any)})
	if err := manifest.Check(object); err != nil {
		return nil, err
	}
	return object, nil
}

// copyValue also takes what Go code writes by habit, such as an int or a
// map[string]string, on which an unstructured object's own DeepCopy panics.
func copyValue(value any, depth int) (copied any, err error) {
	if depth > manifest.MaxDepth {
		return nil, fmt.Errorf("nesting is deeper than the limit of %d levels", manifest.MaxDepth)
	}
	switch value := value.(type) {
	case nil, string, bool, int64:
		return value, nil
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			if list[i], err = copyValue(item, depth+1); err != nil {
				return nil, err
			}
		}
		return list, nil
	case map[string]any:
		mapping := make(map[string]any, len(value))
		for key, item := range value { // any order
			if mapping[key], err = copyValue(item, depth+1); err != nil {
				return nil, err
			}
		}
		return mapping, nil
	}
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	err = kubejson.Unmarshal(data, &copied)
	return copied, err
}
