package helm

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"helm.sh/helm/v4/pkg/action"
	anychart "helm.sh/helm/v4/pkg/chart"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/manifest"
	"github.com/upsim/upsim/scenarios/internal/applied"
	"github.com/upsim/upsim/scenarios/internal/input"
	"github.com/upsim/upsim/scenarios/internal/invariants"
)

// load returns a bundle's chart. For manifests it makes one, whose templates only fetch the texts that it also returns.
func load(s *applied.Session, bundle *input.Bundle) (*chart.Chart, []string, error) {
	if bundle.Chart == "" {
		if len(s.Settings.Values)+len(s.Settings.Set)+len(bundle.Set) > 0 && !s.Installing {
			return nil, nil, errors.New("values are for a chart, and these manifests are rendered already")
		}
		return wrap(bundle)
	}
	if err := checkLinks(bundle.Chart); err != nil {
		return nil, nil, err
	}
	loaded, err := loader.Load(bundle.Chart)
	if err != nil {
		return nil, nil, err
	}
	if loaded.Metadata.Type == "library" {
		return nil, nil, errors.New("library charts are not installable")
	}
	var needed []anychart.Dependency
	for _, dependency := range loaded.Metadata.Dependencies {
		needed = append(needed, dependency)
	}
	if err := action.CheckDependencies(loaded, needed); err != nil {
		return nil, nil, fmt.Errorf("%w; upsim downloads nothing, so run `helm dependency build` first", err)
	}
	return loaded, nil, confineSchemas(s, loaded)
}

func wrap(bundle *input.Bundle) (*chart.Chart, []string, error) {
	wrapper := &chart.Chart{Metadata: &chart.Metadata{APIVersion: chart.APIVersionV2, Name: "manifests", Version: "0.0.0"}}
	var texts []string
	for i, document := range bundle.Documents {
		text, err := document.Object.MarshalJSON()
		if err != nil {
			return nil, nil, err
		}
		name := fmt.Sprintf("%05d-%s.yaml", i, strings.TrimSuffix(path.Base(document.Source), ".yaml"))
		if folder := "/" + path.Dir(document.Source) + "/"; strings.Contains(folder, "/crds/") && !strings.Contains(folder, "/templates/") && kube.KindOf(document.Object) == kube.CRDs {
			wrapper.Files = append(wrapper.Files, &common.File{Name: "crds/" + name, Data: text})
			continue
		}
		wrapper.Templates = append(wrapper.Templates, &common.File{Name: "templates/" + name, Data: fmt.Appendf(nil, "{{ %s %d }}", manifestFunc, len(texts))})
		texts = append(texts, string(text))
	}
	return wrapper, texts, nil
}

// wrappedName is how a template of [wrap] begins.
var wrappedName = regexp.MustCompile(`manifests/templates/\d{5}-`)

// checkLinks refuses a link through which templates could read any file. One to another chart is usual.
func checkLinks(folder string) error {
	root, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return err
	}
	return filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink == 0 {
			return err
		}
		target, err := filepath.EvalSymlinks(name)
		if err != nil {
			return err
		}
		if inside, err := filepath.Rel(root, target); err == nil && filepath.IsLocal(inside) {
			return nil
		}
		if _, err := os.Stat(filepath.Join(target, "Chart.yaml")); err == nil && filepath.Base(filepath.Dir(name)) == "charts" && !strings.HasPrefix(name, target) {
			return checkLinks(target)
		}
		return fmt.Errorf("%s is a link that leads out of the chart; give the result of `helm package`", name)
	})
}

var knownDraft = regexp.MustCompile(`^https?://json-schema\.org/(draft-0[467]/|draft/(2019-09|2020-12)/)?schema#?$`)

// confineSchemas takes out the references that Helm would fetch.
func confineSchemas(s *applied.Session, loaded *chart.Chart) (err error) {
	for _, dependency := range loaded.Dependencies() {
		err = errors.Join(err, confineSchemas(s, dependency))
	}
	if err != nil || loaded.Schema == nil {
		return err
	}
	var schema any
	decoder := json.NewDecoder(bytes.NewReader(loaded.Schema))
	if decoder.UseNumber(); decoder.Decode(&schema) != nil {
		return fmt.Errorf("the values.schema.json of %s is not JSON", loaded.Name())
	}
	if dropReferences(schema) {
		err = s.Warn(invariants.NotModelled, "Chart/"+loaded.Name(), "its values schema refers to other files, which are not read: the values that they describe are assumed valid")
	}
	confined, unwritable := json.Marshal(schema)
	loaded.Schema = confined
	return errors.Join(err, unwritable)
}

func dropReferences(value any) (dropped bool) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			dropped = dropReferences(item) || dropped
		}
	case map[string]any:
		for key, item := range value { // any order
			text, isText := item.(string)
			switch {
			case isText && key == "$schema" && !knownDraft.MatchString(text):
				delete(value, key)
			case isText && (key == "$ref" || key == "$dynamicRef" || key == "$recursiveRef") && !strings.HasPrefix(text, "#"):
				delete(value, key)
				dropped = true
			default:
				dropped = dropReferences(item) || dropped
			}
		}
	}
	return dropped
}

// readValues reads local files only. Helm would also take a URL.
func readValues(files, settings []string) (map[string]any, error) {
	values := map[string]any{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err == nil {
			data, err = manifest.Text(file, data)
		}
		if err != nil {
			return nil, err
		}
		more, err := loader.LoadValues(bytes.NewReader(data))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		values = loader.MergeMaps(values, more)
	}
	for _, setting := range settings {
		if err := strvals.ParseInto(setting, values); err != nil {
			return nil, fmt.Errorf("failed parsing --set data: %w", err)
		}
	}
	return values, nil
}
