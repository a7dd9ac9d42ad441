// Package yamlfile reads and writes files that people edit. Reading is strict,
// since a misspelt field that is ignored makes a test of nothing, and every
// error has its file, line and field. Writing is compact.
//
// Both follow the JSON tags of the Go type. Encodings, bounds and the meaning
// of scalars are those of manifests.
package yamlfile

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/upsim/upsim/internal/manifest"
)

// Header says what a file holds. The Go type has no such fields.
type Header struct {
	APIVersion, Kind string
}

// Decode reads one YAML or JSON document into the struct that into points to.
// It returns the line of each field, under names such as steps[2].fault.node
// and floors["*"].
func Decode(file string, data []byte, header Header, into any) (lines map[string]int, err error) {
	documents, err := manifest.Nodes(file, data)
	if err != nil {
		return nil, err
	}
	begin := fmt.Sprintf("a %s begins with apiVersion: %s and kind: %s", header.Kind, header.APIVersion, header.Kind)
	if len(documents) == 0 {
		return nil, fmt.Errorf("%s: the file is empty; %s", file, begin)
	}
	d := &decoder{file: file, lines: map[string]int{"": documents[0].Line}}
	root := documents[0]
	if root.Kind != yaml.MappingNode {
		return nil, d.fail(root, "", fmt.Errorf("the file holds %s; %s", d.describe(root), begin))
	}
	entries, err := d.entries(root, "")
	if err != nil {
		return nil, err
	}
	for _, want := range [][2]string{{"kind", header.Kind}, {"apiVersion", header.APIVersion}} {
		i := slices.IndexFunc(entries, func(e entry) bool { return e.name == want[0] })
		if i < 0 {
			return nil, d.fail(root, want[0], fmt.Errorf("missing; %s", begin))
		}
		if value := target(entries[i].value); value.Value != want[1] {
			return nil, d.fail(entries[i].key, want[0], fmt.Errorf("found %s; %s", d.describe(value), begin))
		}
		entries = slices.Delete(entries, i, i+1)
	}
	if len(documents) > 1 {
		return nil, d.fail(documents[1], "", errors.New("a second document begins here; give each a file of its own"))
	}
	return d.lines, d.fields(entries, "", reflect.ValueOf(into).Elem())
}
