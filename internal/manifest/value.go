package manifest

import (
	"encoding/base64"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Value returns what a node from [Nodes] means to kubectl, in the types of an
// unstructured object. That is YAML 1.1: yes and off are booleans, 0644 is
// octal, and a date is text. A repeated key gets a warning, and its last value wins.
func Value(file string, node *yaml.Node) (value any, warnings []string, err error) {
	builder := valueBuilder{file: file}
	value = builder.value(node)
	return value, builder.warnings, builder.err
}

type valueBuilder struct {
	file     string
	warnings []string
	err      error
	// aliased is above 0 inside an alias, whose anchor has had its warnings.
	aliased int
}

func (b *valueBuilder) fail(node *yaml.Node, format string, args ...any) {
	if b.err == nil {
		b.err = Errorf(b.file, node.Line, format, args...)
	}
}

func (b *valueBuilder) value(node *yaml.Node) any {
	switch node.Kind {
	case yaml.AliasNode:
		b.aliased++
		value := b.value(node.Alias)
		b.aliased--
		return value
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			list[i] = b.value(item)
		}
		return list
	case yaml.MappingNode:
		return b.mapping(node)
	}
	return b.scalar(node)
}

func (b *valueBuilder) mapping(node *yaml.Node) map[string]any {
	mapping := make(map[string]any, len(node.Content)/2)
	// merged holds the keys that came from "<<", which a mapping may override.
	var merged map[string]bool
	for i := 0; i+1 < len(node.Content); i += 2 {
		keyNode, valueNode := node.Content[i], node.Content[i+1]
		if keyNode.Tag == "!!merge" {
			if merged == nil {
				merged = map[string]bool{}
			}
			b.merge(mapping, merged, valueNode)
			continue
		}
		key, before := b.key(keyNode), len(mapping)
		mapping[key] = b.value(valueNode)
		if len(mapping) == before && !merged[key] && b.aliased == 0 {
			b.warnings = append(b.warnings, fmt.Sprintf("%s: the key %q is repeated; its last value is used", Place(b.file, keyNode.Line), key))
		}
		delete(merged, key)
	}
	return mapping
}

// merge follows kubectl, in which "<<" overrides the keys written above it.
func (b *valueBuilder) merge(into map[string]any, merged map[string]bool, node *yaml.Node) {
	sources := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		sources = node.Content
	}
	for i := len(sources) - 1; i >= 0; i-- {
		source, ok := b.value(sources[i]).(map[string]any)
		if !ok {
			b.fail(sources[i], "the merge key << needs a mapping or a list of mappings")
		}
		for key, value := range source { // any order
			into[key], merged[key] = value, true
		}
	}
}

func (b *valueBuilder) key(node *yaml.Node) string {
	if node.Kind == yaml.ScalarNode && node.Style == 0 && !mayBeTyped(node.Value) {
		return node.Value
	}
	switch key := b.value(node).(type) {
	case string:
		return key
	case bool, int64, float64:
		return fmt.Sprint(key)
	}
	b.fail(node, "a key must be text; if this is a template with {{ }}, render it first")
	return ""
}

func (b *valueBuilder) scalar(node *yaml.Node) any {
	if node.Style&yaml.TaggedStyle != 0 {
		switch node.Tag {
		case "!!binary":
			data, err := base64.StdEncoding.DecodeString(node.Value)
			if err != nil {
				b.fail(node, "the !!binary value is not base64")
			}
			return strings.ToValidUTF8(string(data), "\ufffd")
		case "!!bool", "!!int", "!!float", "!!null":
		default:
			return node.Value
		}
	} else if node.Style != 0 || !mayBeTyped(node.Value) {
		return node.Value
	}
	value := plainScalar(node.Value)
	if number, ok := value.(float64); ok && (math.IsNaN(number) || math.IsInf(number, 0)) {
		b.fail(node, "%s is not a number that JSON can hold; put it in quotes", node.Value)
	}
	return value
}

// mayBeTyped rules out most text by its first character.
func mayBeTyped(text string) bool {
	return text == "" || text[0] <= '9' || len(text) <= len("false") && strings.IndexByte("yYnNtTfFoO~", text[0]) >= 0
}

var decimal = regexp.MustCompile(`^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$`)

func plainScalar(text string) any {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil
	case "y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return true
	case "n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return false
	case ".nan", ".NaN", ".NAN", ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF", "-.inf", "-.Inf", "-.INF":
		return math.NaN()
	}
	if strings.IndexByte("+-.0123456789", text[0]) < 0 {
		return text
	}
	digits := text
	if text[0] != '.' {
		digits = strings.ReplaceAll(text, "_", "")
	}
	if whole, err := strconv.ParseInt(digits, 0, 64); err == nil {
		return whole
	}
	if !decimal.MatchString(digits) {
		return text
	}
	number, err := strconv.ParseFloat(digits, 64)
	switch {
	case err != nil:
		return text
	case number == math.Trunc(number) && math.Abs(number) < 1<<53:
		// On its way through JSON, 1.0 becomes 1.
		return int64(number)
	}
	return number
}
