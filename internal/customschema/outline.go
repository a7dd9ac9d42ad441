package customschema

import (
	"hash/maphash"
	"slices"
	"time"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// outline says which parts of a value a schema looks at. Nil stands for all of them.
type outline struct {
	properties map[string]*outline
	// rest is for the items of a list, and the other values of a map.
	rest *outline
	// anyText and anyTime are for a string with no constraint, or none but that format.
	anyText, anyTime bool
	// namesOnly is for an object's own metadata, in which a schema may constrain nothing else.
	namesOnly bool
	// unique is set for a list whose items must differ, and keys if only in those fields.
	unique bool
	keys   []string
}

func rootOutline(schema *structural.Structural) *outline {
	root := outlineOf(schema)
	if root == nil {
		return nil
	}
	root.properties["metadata"] = &outline{namesOnly: true}
	return root
}

func outlineOf(schema *structural.Structural) *outline {
	if schema == nil || schema.XEmbeddedResource {
		return nil
	}
	var v structural.ValueValidation
	if schema.ValueValidation != nil {
		v = *schema.ValueValidation
	}
	if len(v.Enum)+len(v.AllOf)+len(v.AnyOf)+len(v.OneOf) > 0 || v.Not != nil || v.UniqueItems {
		return nil
	}
	free := schema.Type == "string" && v.Pattern == "" && v.MinLength == nil && v.MaxLength == nil
	o := &outline{properties: map[string]*outline{}, rest: outlineOf(schema.Items), anyText: free && v.Format == "", anyTime: free && v.Format == "date-time"}
	o.unique, o.keys = schema.XListType != nil && *schema.XListType != "atomic", schema.XListMapKeys
	for name, property := range schema.Properties { // any order
		o.properties[name] = outlineOf(&property)
	}
	if schema.AdditionalProperties != nil {
		o.rest = outlineOf(schema.AdditionalProperties.Structural)
	}
	return o
}

// child is the outline of a map's value.
func (o *outline) child(key string) *outline {
	if o == nil {
		return nil
	}
	if inner, declared := o.properties[key]; declared {
		return inner
	}
	return o.rest
}

// mayRepeat is false if surely no set or keyed list has an item twice.
func (o *outline) mayRepeat(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value { // any order
			if o == nil || !o.namesOnly && o.child(key).mayRepeat(item) {
				return true
			}
		}
	case []any:
		if o == nil {
			return len(value) > 0
		}
		identities := map[uint64]bool{}
		for _, item := range value {
			if o.rest.mayRepeat(item) {
				return true
			}
			if o.unique {
				identities[o.identity(item)] = true
			}
		}
		return o.unique && len(identities) < len(value) || len(o.keys) > 0 && slices.ContainsFunc(value, notMap)
	}
	return false
}

func notMap(item any) bool {
	_, isMap := item.(map[string]any)
	return !isMap
}

func (o *outline) identity(item any) (sum uint64) {
	if len(o.keys) == 0 {
		return everything.hash(item)
	}
	fields, _ := item.(map[string]any)
	for _, key := range o.keys {
		sum = maphash.Comparable(hashSeed, [2]uint64{sum, everything.hash(fields[key])})
	}
	return sum
}

var everything outline

func (o *outline) hash(value any) (sum uint64) {
	if o == nil {
		o = &everything
	}
	switch value := value.(type) {
	case map[string]any:
		if o.namesOnly {
			return everything.hash([]any{value["name"], value["generateName"]})
		}
		for key, item := range value { // any order
			sum += maphash.Comparable(hashSeed, [2]uint64{maphash.String(hashSeed, key), o.child(key).hash(item)})
		}
		return sum + 1
	case []any:
		for _, item := range value {
			sum = maphash.Comparable(hashSeed, [2]uint64{sum, o.rest.hash(item)})
		}
		return sum + 2
	case string:
		if o.anyText || o.anyTime && isTime(value) {
			return 3
		}
		return maphash.String(hashSeed, value)
	}
	return maphash.Comparable(hashSeed, [1]any{value})
}

func isTime(text string) bool {
	_, err := time.Parse("2006-01-02T15:04:05Z", text)
	return err == nil && len(text) == len("2006-01-02T15:04:05Z")
}
