package yamlfile

import (
	"encoding/json"
	"fmt"
	"regexp"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/upsim/upsim/internal/manifest"
)

// object reads a Kubernetes object. An API server would drop a field that it
// does not know, but in a file written for one test that is a mistake.
func (d *decoder) object(node *yaml.Node, field string, into *unstructured.Unstructured) error {
	if node.Kind != yaml.MappingNode {
		return d.mismatch(node, field, "a Kubernetes object")
	}
	value, err := d.freeForm(node, field)
	if err != nil {
		return err
	}
	into.Object = value.(map[string]any)
	if err := manifest.Check(into); err != nil {
		return d.fail(node, field, err)
	}
	_, unknown, err := manifest.Prune(manifest.Convert(into.DeepCopy()))
	if err != nil {
		return d.fail(node, field, err)
	}
	if len(unknown) > 0 {
		field += "." + unknown[0]
		return d.fail(&yaml.Node{Line: max(node.Line, d.lines[field])}, field, fmt.Errorf("unknown field of a %s", into.GetKind()))
	}
	return nil
}

// vastExponent matches what the parser of quantities would spend minutes on.
var vastExponent = regexp.MustCompile(`[eE][-+]?\d{3}`)

func (d *decoder) json(node *yaml.Node, field string, into json.Unmarshaler) error {
	want, fits := "a time such as 2030-01-02T15:04:05Z", node.Kind == yaml.ScalarNode && d.scalar(node) != nil
	switch into.(type) {
	case *json.RawMessage:
		want, fits = "a mapping", node.Kind == yaml.MappingNode
	case *resource.Quantity:
		want, fits = "a quantity such as 4, 500m or 16Gi", fits && !vastExponent.MatchString(node.Value)
	case *intstr.IntOrString:
		want = "a whole number or a percentage"
	}
	if !fits {
		return d.mismatch(node, field, want)
	}
	value, err := d.freeForm(node, field)
	if err != nil {
		return err
	}
	if data, err := json.Marshal(value); err != nil || into.UnmarshalJSON(data) != nil {
		return d.mismatch(node, field, want)
	}
	return nil
}

// freeForm reads what has no Go type of its own.
func (d *decoder) freeForm(node *yaml.Node, field string) (any, error) {
	if err := d.inspect(node, field); err != nil {
		return nil, err
	}
	value, _, err := manifest.Value(d.file, node)
	return value, err
}

// versionLike matches a number that loses a digit when it is read, as 4.10 does.
var versionLike = regexp.MustCompile(`^(\d+\.\d*[1-9])0+$`)

// inspect notes lines, and refuses what would be misread in silence.
func (d *decoder) inspect(node *yaml.Node, field string) error {
	switch node = target(node); node.Kind {
	case yaml.SequenceNode:
		for i, item := range node.Content {
			if err := d.inspect(item, d.enter(field, index(i), item)); err != nil {
				return err
			}
		}
	case yaml.MappingNode:
		entries, err := d.entries(node, field)
		if err != nil {
			return err
		}
		for _, e := range entries {
			if err := d.inspect(e.value, d.enter(field, "."+e.name, e.key)); err != nil {
				return err
			}
		}
	default:
		if parts := versionLike.FindStringSubmatch(node.Value); parts != nil && node.Style == 0 {
			return d.fail(node, field, fmt.Errorf("%s would be read as the number %s: put it in quotes, or write that", node.Value, parts[1]))
		}
	}
	return nil
}
