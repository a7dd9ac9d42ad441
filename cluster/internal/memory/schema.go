package memory

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/upsim/upsim/cluster/internal/objects"
)

// Both walks here follow the object, and so visit little of a large schema.

// conform prunes and defaults a custom resource's content in place.
func conform(value any, schema map[string]any, resource bool) {
	if schema == nil {
		return
	}
	if list, ok := value.([]any); ok {
		for _, item := range list {
			conform(item, objects.Map(schema, "items"), false)
		}
	}
	content, ok := value.(map[string]any)
	if !ok {
		return
	}
	for key, described := range objects.Map(schema, "properties") { // any order
		property, _ := described.(map[string]any)
		if item, set := content[key]; property["default"] != nil && (!set || item == nil && property["nullable"] != true) {
			content[key] = objects.CopyJSON(property["default"])
		}
	}
	resource = resource || schema["x-kubernetes-embedded-resource"] == true
	open := schema["x-kubernetes-preserve-unknown-fields"] == true || schema["additionalProperties"] == true
	for key, item := range content { // any order
		switch property := propertySchema(schema, key); {
		case resource && (key == "apiVersion" || key == "kind" || key == "metadata"):
		case property == nil && !open, property != nil && item == nil && property["nullable"] != true:
			delete(content, key)
		default:
			conform(item, property, false)
		}
	}
}

func propertySchema(schema map[string]any, key string) map[string]any {
	if property := objects.Map(schema, "properties", key); property != nil {
		return property
	}
	return objects.Map(schema, "additionalProperties")
}

// bySchema checks types, required fields, enumerations, patterns and bounds. As on the
// server, a value that an update leaves alone passes.
func (c *checker) bySchema(path *field.Path, value, old any, schema map[string]any) {
	if schema == nil || value == nil || objects.EqualJSON(value, old) {
		return
	}
	if wanted, actual := objects.String(schema, "type"), jsonType(value); wanted != "" && wanted != actual && (wanted != "number" || actual != "integer") {
		c.add(field.TypeInvalid(path, actual, "must be of type "+wanted))
		return
	}
	if allowed := objects.List(schema, "enum"); allowed != nil {
		c.check(slices.ContainsFunc(allowed, func(item any) bool { return objects.EqualJSON(item, value) }), path, value, "is not a supported value")
	}
	switch value := value.(type) {
	case int64:
		c.bounded(path, float64(value), schema, "minimum", "maximum")
	case float64:
		c.bounded(path, value, schema, "minimum", "maximum")
	case string:
		c.bounded(path, float64(len([]rune(value))), schema, "minLength", "maxLength")
		if pattern := objects.String(schema, "pattern"); pattern != "" {
			c.check(matchesPattern(pattern, value), path, value, "should match '"+pattern+"'")
		}
	case []any:
		c.bounded(path, float64(len(value)), schema, "minItems", "maxItems")
		for i, item := range value {
			c.bySchema(path.Index(i), item, nil, objects.Map(schema, "items"))
		}
		if before, _ := old.([]any); firstDuplicate(before, schema) < 0 {
			if at := firstDuplicate(value, schema); at >= 0 {
				c.add(field.Duplicate(path.Index(at), value[at]))
			}
		}
	case map[string]any:
		for _, required := range objects.List(schema, "required") {
			key, _ := required.(string)
			_, set := value[key]
			c.require(set, path.Child(key))
		}
		before, _ := old.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(value)) {
			c.bySchema(path.Child(key), value[key], before[key], propertySchema(schema, key))
		}
	}
}

// patterns holds a *regexp.Regexp for each pattern met, or nil if it does not compile.
var patterns sync.Map

// matchesPattern lets all pass a pattern that Go cannot read.
func matchesPattern(pattern, value string) bool {
	known, found := patterns.Load(pattern)
	if !found {
		known, _ = regexp.Compile(pattern)
		patterns.Store(pattern, known)
	}
	compiled := known.(*regexp.Regexp)
	return compiled == nil || compiled.MatchString(value)
}

// firstDuplicate finds an item that a set or a keyed list already has, or returns -1.
func firstDuplicate(list []any, schema map[string]any) int {
	kind, keys := schema["x-kubernetes-list-type"], objects.List(schema, "x-kubernetes-list-map-keys")
	if kind != "set" && kind != "map" {
		return -1
	}
	for i, item := range list {
		if slices.ContainsFunc(list[:i], func(other any) bool {
			a, _ := item.(map[string]any)
			b, _ := other.(map[string]any)
			differs := func(key any) bool { return !objects.EqualJSON(a[fmt.Sprint(key)], b[fmt.Sprint(key)]) }
			return kind == "set" && objects.EqualJSON(item, other) || kind == "map" && !slices.ContainsFunc(keys, differs)
		}) {
			return i
		}
	}
	return -1
}

func (c *checker) bounded(path *field.Path, size float64, schema map[string]any, lower, upper string) {
	if bound, set := number(schema[lower]); set {
		c.check(size >= bound, path, size, "is below its "+lower)
	}
	if bound, set := number(schema[upper]); set {
		c.check(size <= bound, path, size, "is above its "+upper)
	}
}

func number(value any) (float64, bool) {
	if whole, ok := value.(int64); ok {
		return float64(whole), true
	}
	fraction, ok := value.(float64)
	return fraction, ok
}

func jsonType(value any) string {
	switch value.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case bool:
		return "boolean"
	case int64:
		return "integer"
	case float64:
		return "number"
	}
	return "string"
}
