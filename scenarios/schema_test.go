package scenarios_test

import (
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"strings"

	"github.com/invopop/jsonschema"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"sigs.k8s.io/yaml"

	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/internal/faults"
)

// The schema is made here, so that no program links its generator.
var writeSchema = flag.Bool("write-schema", false, "rewrite "+schemaFile)

const (
	schemaFile      = "../docs/scenario.schema.json"
	durationPattern = `(0|([0-9]*\.?[0-9]+(ns|us|µs|ms|s|m|h))+)`
)

// schemaOf describes the types that are not written as their Go fields.
func schemaOf(goType reflect.Type) *jsonschema.Schema {
	either := func(a, b string) *jsonschema.Schema {
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: a}, {Type: b}}}
	}
	switch goType {
	case reflect.TypeFor[scenarios.Duration]():
		return &jsonschema.Schema{Type: "string", Pattern: "^" + durationPattern + "$"}
	case reflect.TypeFor[scenarios.Range]():
		return &jsonschema.Schema{Type: "string", Pattern: "^" + durationPattern + "(-" + durationPattern + ")?$"}
	case reflect.TypeFor[scenarios.FaultType]():
		schema := &jsonschema.Schema{Type: "string"}
		for _, name := range faults.Types() {
			schema.Enum = append(schema.Enum, name)
		}
		return schema
	case reflect.TypeFor[unstructured.Unstructured]():
		return &jsonschema.Schema{Type: "object", Required: []string{"apiVersion", "kind", "metadata"}}
	case reflect.TypeFor[json.RawMessage]():
		return &jsonschema.Schema{Type: "object"}
	case reflect.TypeFor[resource.Quantity]():
		return either("number", "string")
	case reflect.TypeFor[intstr.IntOrString]():
		return either("integer", "string")
	case reflect.TypeFor[metav1.Time]():
		return &jsonschema.Schema{Type: "string", Format: "date-time"}
	}
	return nil
}

func generateSchema() []byte {
	GinkgoHelper()
	const module = "github.com/upsim/upsim"
	reflector := &jsonschema.Reflector{Anonymous: true, ExpandedStruct: true, Mapper: schemaOf}
	for _, folder := range []string{"internal/format", "internal/faults", "../orchestrator/api"} {
		Expect(reflector.AddGoComments(module+"/scenarios", folder, jsonschema.WithFullComment())).To(Succeed())
	}
	for name, comment := range reflector.CommentMap {
		reflector.CommentMap[name] = strings.Join(strings.Fields(comment), " ")
	}
	schema := reflector.Reflect(&scenarios.Scenario{})
	schema.Title, schema.Required = "upsim scenario", []string{"apiVersion", "kind"}
	for _, field := range [][2]string{{"kind", "Scenario"}, {"apiVersion", scenarios.APIVersion}} {
		schema.Properties.Set(field[0], &jsonschema.Schema{Type: "string", Enum: []any{field[1]}})
		Expect(schema.Properties.MoveToFront(field[0])).To(Succeed())
	}
	// The core group is empty, and so is the namespace of what has none.
	schema.Definitions["Override"].Required = []string{"kind", "name", "unmanaged"}
	data, err := json.MarshalIndent(schema, "", "  ")
	Expect(err).NotTo(HaveOccurred())
	return append(data, '\n')
}

var _ = Describe("The JSON Schema", func() {
	It("is that of the Go types", func() {
		generated := generateSchema()
		if *writeSchema {
			Expect(os.WriteFile(schemaFile, generated, 0o644)).To(Succeed())
		}
		saved, err := os.ReadFile(schemaFile)
		Expect(err).NotTo(HaveOccurred())
		Expect(string(saved)).To(Equal(string(generated)), "run: go test ./scenarios -ginkgo.focus=Schema -write-schema")
	})

	It("accepts the library, and refuses mistakes", func() {
		var tree map[string]any
		Expect(json.Unmarshal(generateSchema(), &tree)).To(Succeed())
		flat, err := json.Marshal(withoutReferences(tree, tree["$defs"].(map[string]any)))
		Expect(err).NotTo(HaveOccurred())
		var schema spec.Schema
		Expect(json.Unmarshal(flat, &schema)).To(Succeed())
		check := func(data []byte) error {
			var file any
			Expect(yaml.Unmarshal(data, &file)).To(Succeed())
			return validate.AgainstSchema(&schema, file, strfmt.Default)
		}

		for _, scenario := range scenarios.Library() {
			data, err := os.ReadFile("library/" + scenario.Name + ".yaml")
			Expect(err).NotTo(HaveOccurred())
			Expect(check(data)).To(Succeed(), scenario.Name)
		}
		for _, mistake := range []string{"stpes: []", "steps: [{at: soon}]", "steps: [{fault: {type: gremlins}}]", "cluster: {nodes: all}"} {
			Expect(check([]byte(fileHeader+mistake))).NotTo(Succeed(), mistake)
		}
	})
})

// withoutReferences writes out each $ref, which the validator of Kubernetes does not follow.
func withoutReferences(value any, definitions map[string]any) any {
	schema, isObject := value.(map[string]any)
	if !isObject {
		return value
	}
	if reference, refers := schema["$ref"].(string); refers {
		return withoutReferences(definitions[strings.TrimPrefix(reference, "#/$defs/")], definitions)
	}
	flat := map[string]any{}
	for key, inner := range schema {
		flat[key] = withoutReferences(inner, definitions)
	}
	return flat
}
