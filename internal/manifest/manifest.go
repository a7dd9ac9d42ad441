// Package manifest reads Kubernetes objects from the files that people have:
// YAML or JSON, in UTF-8 or UTF-16, one object or many, in current or old
// API versions.
//
// Reading goes in steps, each usable alone. [Text] settles the encoding, [Nodes]
// parses within bounds, [Value] gives a node the meaning that kubectl gives it,
// [Convert] brings it up to date, and [Check] makes sure that it is an object.
// [Parse] does them all.
package manifest

import (
	"cmp"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Document is one object and where it was written.
type Document struct {
	File   string
	Line   int
	Object *unstructured.Unstructured
}

// The fields in which a List that upsim wrote says how it was taken. Kinds are given as Kind.group.
const (
	// CollectedField names the kinds that were asked for in full. It tells a
	// kind with no objects from one left out.
	CollectedField = "upsimCollected"
	// RefusedField names the kinds that the server has, and would not list.
	RefusedField = "upsimRefused"
	// NotCheckedField has, by subject, what the dump of an earlier run lacked.
	NotCheckedField = "upsimNotChecked"
	// ServerVersionField is the API server's version.
	ServerVersionField = "upsimServerVersion"
)

// Error is a fault in an input file.
type Error struct {
	File string
	// Line is 0 if the fault is not on one line.
	Line    int
	Message string
}

func (e *Error) Error() string { return Place(e.File, e.Line) + ": " + e.Message }

// Errorf returns an [*Error].
func Errorf(file string, line int, format string, args ...any) error {
	return &Error{File: file, Line: line, Message: fmt.Sprintf(format, args...)}
}

// Place gives file:line, or the file alone if the line is 0.
func Place(file string, line int) string {
	if line == 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, line)
}

// Parse returns the objects of a file, in order and in their current API
// versions. Empty documents are dropped, and lists give their items.
func Parse(file string, data []byte) (docs []Document, warnings []string, err error) {
	return parse(file, data, func(object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		object = Convert(object)
		return object, Check(object)
	})
}

// ParseAsWritten is [Parse] for objects that a server is to judge. It converts
// nothing, and asks only that each says what it is.
func ParseAsWritten(file string, data []byte) (docs []Document, warnings []string, err error) {
	return parse(file, data, func(object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		if object.GetAPIVersion() != "" && object.GetKind() != "" && object.GetName()+object.GetGenerateName() != "" {
			return object, nil
		}
		return object, Check(object)
	})
}

// acceptor returns an object as it is to be kept, or refuses it.
type acceptor func(*unstructured.Unstructured) (*unstructured.Unstructured, error)

func parse(file string, data []byte, accept acceptor) (docs []Document, warnings []string, err error) {
	for node, err := range eachNode(file, data) {
		if err != nil {
			return nil, nil, err
		}
		for i, part := range joinedDocuments(node) {
			value, repeated, err := Value(file, part)
			if err != nil {
				return nil, nil, err
			}
			if docs, err = unpack(docs, file, part, value, schema.GroupVersionKind{}, accept); err != nil {
				return nil, nil, err
			}
			if warnings = append(warnings, repeated...); i > 0 && Field(part, "items") == part {
				warnings = append(warnings, Place(file, part.Line)+": an object begins with no --- before it; both are read here, but kubectl would lose the earlier one")
			}
		}
	}
	return docs, warnings, nil
}

// unpack appends one object, or a list's items. The items of a typed list,
// such as a PodList, may leave their kind to be implied.
func unpack(docs []Document, file string, node *yaml.Node, value any, implied schema.GroupVersionKind, accept acceptor) ([]Document, error) {
	switch value := value.(type) {
	case nil:
		return docs, nil
	case []any:
		for i, item := range value {
			at := node
			if node.Kind == yaml.SequenceNode && i < len(node.Content) {
				at = node.Content[i]
			}
			var err error
			if docs, err = unpack(docs, file, at, item, implied, accept); err != nil {
				return nil, err
			}
		}
		return docs, nil
	case map[string]any:
		object := &unstructured.Unstructured{Object: value}
		if items, hasItems := value["items"]; hasItems && strings.HasSuffix(object.GetKind(), "List") {
			kind := object.GroupVersionKind()
			kind.Kind = strings.TrimSuffix(kind.Kind, "List")
			return unpack(docs, file, Field(node, "items"), items, kind, accept)
		}
		if object.GetKind() == "" && implied.Kind != "" {
			object.SetGroupVersionKind(implied)
		}
		object, err := accept(object)
		if err != nil {
			return nil, Errorf(file, node.Line, "%v", err)
		}
		return append(docs, Document{File: file, Line: node.Line, Object: object}), nil
	}
	return nil, Errorf(file, node.Line, "found %s where a Kubernetes object should be; write one with apiVersion, kind and metadata.name", describe(value))
}

// Field returns the node of a mapping's key, or else the mapping, which is the
// nearest known place.
func Field(mapping *yaml.Node, key string) *yaml.Node {
	var found *yaml.Node
	for i := 0; mapping.Kind == yaml.MappingNode && i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			found = mapping.Content[i+1]
		}
	}
	return cmp.Or(found, mapping)
}
