// Package customschema prunes, defaults and validates custom resources, with the
// API server's own code. A schema is compiled when an object first needs it.
package customschema

import (
	"crypto/sha256"
	"encoding/json"
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/version"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/upsim/upsim/internal/memo"
)

// Schema is the compiled schema of one version of a CRD. Nil admits anything.
type Schema struct {
	structure *structural.Structural
	outline   *outline
	// embeds is set if it has an embedded resource anywhere.
	embeds bool
	// status is nil if the schema does not describe one.
	whole, status validation.SchemaValidator
	rules         func() *cel.Validator
}

// Copies of a CRD share their schema, so it is nearly always found by its
// address. One that came over HTTP is found by its content.
var (
	byAddress memo.Table[unsafe.Pointer, *Schema]
	byContent memo.Table[[sha256.Size]byte, *Schema]
)

// formatsOf is the version whose string formats are known.
var formatsOf = version.MajorMinor(1, 34)

// Of compiles an openAPIV3Schema, which must not change afterwards. One that
// the server would refuse admits anything: only a dump can hold it.
func Of(content map[string]any) *Schema {
	if content == nil || len(content) == 2 && content["type"] == "object" && content["x-kubernetes-preserve-unknown-fields"] == true {
		return nil
	}
	return byAddress.Get(reflect.ValueOf(content).UnsafePointer(), func() *Schema {
		text, err := json.Marshal(withoutDescriptions(content))
		if err != nil {
			return nil
		}
		return byContent.Get(sha256.Sum256(text), func() *Schema {
			compiled, _ := compile(text)
			return compiled
		})
	})
}

// withoutDescriptions copies a schema without what is most of its bytes.
func withoutDescriptions(schema map[string]any) map[string]any {
	bare := make(map[string]any, len(schema))
	for key, value := range schema { // any order
		switch child, isMap := value.(map[string]any); {
		case key == "description":
		case isMap && (key == "items" || key == "additionalProperties"):
			bare[key] = withoutDescriptions(child)
		case isMap && key == "properties":
			properties := make(map[string]any, len(child))
			for name, property := range child { // any order
				described, _ := property.(map[string]any)
				properties[name] = withoutDescriptions(described)
			}
			bare[key] = properties
		default:
			bare[key] = value
		}
	}
	return bare
}

func parse(text []byte) (*apiextensions.JSONSchemaProps, error) {
	var external apiextensionsv1.JSONSchemaProps
	if err := json.Unmarshal(text, &external); err != nil {
		return nil, err
	}
	var internal apiextensions.JSONSchemaProps
	return &internal, apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&external, &internal, nil)
}

func compile(text []byte) (*Schema, error) {
	properties, err := parse(text)
	if err != nil {
		return nil, err
	}
	s := &Schema{}
	if s.structure, err = structural.NewStructural(properties); err != nil {
		return nil, err
	}
	s.structure = s.structure.DeepCopy() // its defaults are those of properties
	if err := defaulting.PruneDefaults(s.structure); err != nil {
		return nil, err
	}
	if s.whole, _, err = validation.NewSchemaValidatorForVersion(properties, formatsOf); err != nil {
		return nil, err
	}
	if status, described := properties.Properties["status"]; described {
		if s.status, _, err = validation.NewSchemaValidatorForVersion(&status, formatsOf); err != nil {
			return nil, err
		}
	}
	s.outline = rootOutline(s.structure)
	(&structural.Visitor{Structural: func(part *structural.Structural) bool {
		s.embeds = s.embeds || part.XEmbeddedResource
		return false
	}}).Visit(s.structure)
	s.rules = sync.OnceValue(func() *cel.Validator { return cel.NewValidator(s.structure, true, celconfig.PerCallLimit) })
	return s, nil
}

// Structural returns the schema in the form that upstream's libraries take. It must not be changed.
func (s *Schema) Structural() *structural.Structural {
	if s == nil {
		return nil
	}
	return s.structure
}

// Conform prunes and defaults an object's content in place, and returns the
// paths of the fields that the schema does not know.
func (s *Schema) Conform(content map[string]any) (unknown []string, err error) {
	if s == nil {
		return nil, nil
	}
	unknown = pruning.PruneWithOptions(content, s.structure, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	defaulting.PruneNonNullableNullsWithoutDefaults(content, s.structure)
	problem, embedded := objectmeta.CoerceWithOptions(nil, content, s.structure, false, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
	if problem != nil {
		return nil, problem
	}
	defaulting.Default(content, s.structure)
	return slices.Concat(unknown, embedded), nil
}
