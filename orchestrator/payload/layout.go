package payload

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/upsim/upsim/internal/manifest"
)

const (
	ownFolder      = "manifests"
	releaseFolder  = "release-manifests"
	metadataFile   = "release-metadata"
	referencesFile = "image-references"
	ownComponent   = "cluster-version-operator"

	// maxFileSize is far above the 1.4 MB of the largest CRDs.
	maxFileSize = 256 << 20
)

// tree is where a release is read from.
type tree struct {
	fs.FS
	// base goes before a path in messages, so that it reads as the user wrote it.
	base string
}

// source is one file of manifests.
type source struct {
	// path is in the tree, and name in the release.
	path, name string
	// templated is set for the cluster-version operator's own files.
	templated bool
	text      []byte
}

// layout says where the parts of a release are.
type layout struct {
	// metadata is the folder with release-metadata, or empty for plain manifests.
	metadata string
	flat     bool
	sources  []source
}

func (t tree) show(name string) string { return filepath.Join(t.base, filepath.FromSlash(name)) }

func (t tree) errorf(name, format string, args ...any) error {
	return manifest.Errorf(t.show(name), 0, format, args...)
}

// failed words an error of the file system, which has the path in another form.
func (t tree) failed(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return t.errorf(name, "no such file or folder; give a release payload, or a file or folder of manifests")
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return t.errorf(name, "%v", err)
}

func (t tree) has(elements ...string) bool {
	_, err := fs.Stat(t.FS, path.Join(elements...))
	return err == nil
}

func (t tree) readText(name string) ([]byte, error) {
	file, err := t.Open(name)
	if err != nil {
		return nil, t.failed(name, err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, t.failed(name, err)
	}
	if len(data) > maxFileSize {
		return nil, t.errorf(name, "the file is larger than the limit of %d MiB", maxFileSize>>20)
	}
	return manifest.Text(t.show(name), data)
}

func (t tree) findLayout(root string) (layout, error) {
	info, err := fs.Stat(t.FS, root)
	switch {
	case err != nil:
		return layout{}, t.failed(root, err)
	case !info.IsDir():
		return t.plainLayout([]source{{path: root, name: path.Base(root)}})
	case t.has(root, releaseFolder):
		return t.imageLayout(root)
	case t.has(root, metadataFile):
		return t.flatLayout(root)
	}
	sources, err := t.walk(root)
	if err != nil {
		return layout{}, err
	}
	return t.plainLayout(sources)
}

func (t tree) imageLayout(root string) (layout, error) {
	release := path.Join(root, releaseFolder)
	for _, part := range []string{path.Join(root, ownFolder), path.Join(release, metadataFile), path.Join(release, referencesFile)} {
		if !t.has(part) {
			return layout{}, t.errorf(part, "is missing; a payload has %s/, and %s/ with %s and %s in it", ownFolder, releaseFolder, metadataFile, referencesFile)
		}
	}
	own, err := t.list(path.Join(root, ownFolder))
	if err != nil {
		return layout{}, err
	}
	for i := range own {
		own[i].templated = true
	}
	others, err := t.list(release)
	return layout{metadata: release, sources: append(own, others...)}, err
}

// flatLayout tells the cluster-version operator's files by name, and puts them
// first as they are in the image.
func (t tree) flatLayout(root string) (layout, error) {
	sources, err := t.list(root)
	var own, others []source
	for _, source := range sources {
		if _, component := levelAndComponent(source.name); component == ownComponent {
			source.templated = true
			own = append(own, source)
		} else {
			others = append(others, source)
		}
	}
	return layout{metadata: root, flat: true, sources: append(own, others...)}, err
}

func (t tree) plainLayout(sources []source) (layout, error) {
	for _, source := range sources {
		switch name := path.Base(source.name); {
		case strings.HasPrefix(name, "0000_"):
			return layout{}, t.errorf(source.path, "is named like part of a release payload, but came with no %s; give the payload's whole folder, or rename the file", metadataFile)
		case name == "Chart.yaml":
			return layout{}, t.errorf(source.path, "this is a Helm chart; give the output of `helm template`")
		case name == "kustomization.yaml" || name == "kustomization.yml":
			return layout{}, t.errorf(source.path, "this is a kustomization; give the output of `kustomize build`")
		}
	}
	return layout{sources: sources}, nil
}

func isManifest(entry fs.DirEntry) bool {
	return !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(entry.Name()))
}

// list returns the manifest files of one folder, by name.
func (t tree) list(folder string) (sources []source, err error) {
	entries, err := fs.ReadDir(t.FS, folder)
	if err != nil {
		return nil, t.failed(folder, err)
	}
	for _, entry := range entries {
		if isManifest(entry) {
			sources = append(sources, source{path: path.Join(folder, entry.Name()), name: entry.Name()})
		}
	}
	return sources, nil
}

// walk goes into subfolders too, which `helm template --output-dir` makes.
func (t tree) walk(root string) (sources []source, err error) {
	err = fs.WalkDir(t.FS, root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return t.failed(name, err)
		case entry.IsDir() && name != root && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case isManifest(entry):
			sources = append(sources, source{path: name, name: strings.TrimPrefix(name, root+"/")})
		}
		return nil
	})
	return sources, err
}
