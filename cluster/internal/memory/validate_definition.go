package memory

import (
	"reflect"
	"slices"
	"unsafe"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/internal/memo"
)

// definitionDetails checks the parts of a CRD's spec that serving its kind does
// not depend on. A restored CRD is spared these, since older servers were more lenient.
func (c *checker) definitionDetails(spec, old map[string]any) {
	names := objects.Map(spec, "names")
	for _, name := range slices.Concat(objects.List(names, "shortNames"), objects.List(names, "categories"), []any{names["plural"], names["singular"]}) {
		if name, _ := name.(string); !plain(name) || name[0] <= '9' {
			c.explain(specPath.Child("names"), name, validation.IsDNS1035Label(name))
		}
	}
	at, conversion := specPath.Child("conversion"), objects.Map(spec, "conversion")
	oneOf(c, at.Child("strategy"), objects.String(conversion, "strategy"), "None", "Webhook")
	if conversion["strategy"] == "Webhook" {
		c.require(objects.Map(conversion, "webhook", "clientConfig") != nil, at.Child("webhook", "clientConfig"))
		c.require(len(objects.List(conversion, "webhook", "conversionReviewVersions")) > 0, at.Child("webhook", "conversionReviewVersions"))
	} else {
		c.forbid(objects.Map(conversion, "webhook", "clientConfig") != nil, at.Child("webhook"), "should not be set when strategy is not set to Webhook")
	}
	before := objects.Maps(old, "versions")
	for i, version := range objects.Maps(spec, "versions") {
		at := specPath.Child("versions").Index(i)
		for i, column := range objects.Maps(version, "additionalPrinterColumns") {
			at := at.Child("additionalPrinterColumns").Index(i)
			c.require(objects.String(column, "name") != "", at.Child("name"))
			c.require(objects.String(column, "jsonPath") != "", at.Child("jsonPath"))
			oneOf(c, at.Child("type"), objects.String(column, "type"), "boolean", "date", "integer", "number", "string")
		}
		schema := objects.Map(version, "schema", objects.SchemaKey)
		if schema == nil || i < len(before) && fieldpath.Equal(version["schema"], before[i]["schema"]) {
			continue
		}
		at = at.Child("schema", objects.SchemaKey)
		c.check(schema["type"] == nil || schema["type"] == "object", at.Child("type"), schema["type"], "must be object at the root")
		// Every seed installs the same schemas, and they are large.
		if !structuralSchemas.Get(reflect.ValueOf(schema).UnsafePointer(), func() bool {
			var trial checker
			trial.structural(at, make([]string, 0, 64), schema)
			return len(trial.problems) == 0
		}) {
			c.structural(at, nil, schema)
		}
	}
}

var structuralSchemas memo.Table[unsafe.Pointer, bool]

// structural checks that a schema gives each field a type. Schemas are large,
// so the way down from the root becomes a path only where there is a fault.
func (c *checker) structural(root *field.Path, way []string, schema map[string]any) {
	fault := func(name, detail string) {
		at := root
		for _, step := range way {
			at = at.Child(step)
		}
		c.add(field.Invalid(at.Child(name), field.OmitValueType{}, detail))
	}
	switch kind, _ := schema["type"].(string); kind {
	case "boolean", "integer", "number", "string":
		return
	case "array":
		if items, ok := schema["items"].(map[string]any); ok {
			c.structural(root, append(way, "items"), items)
		} else {
			fault("items", "must be specified")
		}
		return
	case "object":
	case "":
		if schema["x-kubernetes-int-or-string"] != true && schema["x-kubernetes-preserve-unknown-fields"] != true {
			fault("type", "must not be empty")
		}
	default:
		fault("type", "must be one of array, boolean, integer, number, object, string")
	}
	properties, _ := schema["properties"].(map[string]any)
	for name, property := range properties { // any order
		property, _ := property.(map[string]any)
		c.structural(root, append(way, "properties", name), property)
	}
	if values, ok := schema["additionalProperties"].(map[string]any); ok {
		if len(properties) > 0 {
			fault("additionalProperties", "additionalProperties and properties are mutually exclusive")
		}
		c.structural(root, append(way, "additionalProperties"), values)
	}
}
