// Package kustomize builds a kustomization from local files only.
package kustomize

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/upsim/upsim/internal/manifest"
)

// building guards kustomize's global schema.
var building sync.Mutex

// Build is kustomize build, with no plugin and no Helm.
func Build(folder string) ([]byte, error) {
	building.Lock()
	defer building.Unlock()
	files, options := &localFiles{FileSystem: filesys.MakeFsOnDisk()}, krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	built, err := krusty.MakeKustomizer(options).Run(files, folder)
	if err = cmp.Or(files.refusal, err); err != nil {
		return nil, err
	}
	return built.AsYaml()
}

// localFiles does not hand kustomize a file that would make it fetch a URL or run git.
type localFiles struct {
	filesys.FileSystem
	refusal error
}

func (f *localFiles) ReadFile(path string) ([]byte, error) {
	data, err := f.FileSystem.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := manifest.Text(path, data)
	if err != nil {
		text = data
	}
	if found := remoteIn(text, slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))); found != "" {
		f.refusal = fmt.Errorf("%s refers to %s, and upsim downloads nothing: give the output of `kustomize build`", path, found)
		return nil, f.refusal
	}
	return data, nil
}

var (
	remote = regexp.MustCompile(`(?i)^([^=\s]+=)?\s*([a-z][a-z0-9+.-]*://|git::|gh:|[\w.-]+@|github\.com[/:])`)
	// content has the fields whose values are never loaded.
	content = []string{"patch", "literals", "commonAnnotations", "annotations", "commonLabels", "labels", "images", "imageTag", "metadata", "value", "helmCharts"}
)

// remoteIn returns the first remote reference of a kustomization, or of the settings of a built-in plugin.
func remoteIn(text []byte, kustomization bool) string {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return "" // kustomize reads no further either
		}
		if found := remoteBelow(&document, kustomization, 0); found != "" {
			return found
		}
	}
}

// deepest bounds a walk through aliases. A file that needs more is refused.
const deepest = 100

func remoteBelow(node *yaml.Node, loads bool, depth int) string {
	switch {
	case depth > deepest:
		return "something nested too deeply"
	case node.Kind == yaml.AliasNode && loads:
		return remoteBelow(node.Alias, loads, depth+deepest/4)
	case node.Kind == yaml.ScalarNode && loads && remote.MatchString(node.Value):
		return node.Value
	case node.Kind == yaml.ScalarNode && loads && strings.Contains(node.Value, "builtin") && strings.Contains(node.Value, ":"):
		return remoteIn([]byte(node.Value), false)
	}
	mapping := node.Kind == yaml.MappingNode
	if mapping && !loads {
		var header struct {
			APIVersion string `yaml:"apiVersion"`
		}
		loads = node.Decode(&header) == nil && header.APIVersion == konfig.BuiltinPluginApiVersion
	}
	for i, child := range node.Content {
		if mapping && (i%2 == 0 || slices.Contains(content, node.Content[i-1].Value) || !loads && node.Content[i-1].Value != "items") {
			continue
		}
		if found := remoteBelow(child, loads, depth+1); found != "" {
			return found
		}
	}
	return ""
}
