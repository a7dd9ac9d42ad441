package customschema

import (
	"encoding/json"
	"flag"
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/upsim/upsim/internal/fieldpath"
)

const mixedSchema = `
type: object
properties:
  free: {type: string}
  short: {type: string, maxLength: 1}
  mode: {type: string, enum: [a], default: a}
  at: {type: string, format: date-time}
  set: {type: array, x-kubernetes-list-type: set, items: {type: string}}
  either: {type: object, properties: {free: {type: string}}, oneOf: [{properties: {free: {pattern: a}}}]}
  labels: {type: object, additionalProperties: {type: string, pattern: ^b}}
  keyed:
    type: array
    x-kubernetes-list-type: map
    x-kubernetes-list-map-keys: [free]
    items: {type: object, required: [free], properties: {free: {type: string}, short: {type: string, maxLength: 1}}}
`

func TestKeptAnswersAreUpstreams(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		_, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "3000")
	}
	text, err := yaml.YAMLToJSON([]byte(mixedSchema))
	if err != nil {
		t.Fatal(err)
	}
	s, err := compile(text)
	if err != nil {
		t.Fatal(err)
	}
	keys := rapid.SampledFrom([]string{"free", "short", "mode", "at", "set", "either", "labels", "keyed", "unknown"})
	leaf := rapid.SampledFrom([]any{"a", "b", "bb", "2026-01-02T03:04:05Z", "2026-13-02T03:04:05Z", nil, int64(1)})
	record := rapid.MapOfN(rapid.SampledFrom([]string{"free", "short"}), leaf, 0, 2).AsAny()
	value := rapid.OneOf(leaf, record, rapid.SliceOfN(leaf, 0, 2).AsAny(), rapid.SliceOfN(record, 0, 2).AsAny())
	rapid.Check(t, func(t *rapid.T) {
		content := rapid.MapOfN(keys, value, 0, 2).Draw(t, "content")
		conformed := runtime.DeepCopyJSON(content)
		_, err := s.Conform(conformed)
		kept := [3]bool{s.Conforms(content), s.outline.valid(s.whole, content), len(s.duplicates(content)) == 0}
		upstream := [3]bool{
			err == nil && fieldpath.Equal(conformed, content), len(validation.ValidateCustomResource(nil, content, s.whole)) == 0,
			len(listtype.ValidateListSetsAndMaps(nil, s.structure, content)) == 0,
		}
		if kept != upstream {
			shown, _ := json.Marshal(content)
			t.Fatalf("%s conforms, is valid and has no duplicates: %v, but upstream says %v", shown, kept, upstream)
		}
	})
}
