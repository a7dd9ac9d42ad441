package yamlfile

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func (d *decoder) mismatch(node *yaml.Node, field, want string) error {
	return d.fail(node, field, fmt.Errorf("found %s, but this must be %s", d.describe(node), want))
}

func (d *decoder) decode(node *yaml.Node, field string, into reflect.Value) error {
	node = target(node)
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	switch into := into.Addr().Interface().(type) {
	case *unstructured.Unstructured:
		return d.object(node, field, into)
	case json.Unmarshaler:
		return d.json(node, field, into)
	case encoding.TextUnmarshaler:
		if node.Kind != yaml.ScalarNode {
			return d.mismatch(node, field, "text")
		}
		if err := into.UnmarshalText([]byte(node.Value)); err != nil {
			return d.fail(node, field, err)
		}
		return nil
	}
	switch into.Kind() {
	case reflect.Struct, reflect.Map:
		return d.mapping(node, field, into)
	case reflect.Slice:
		return d.list(node, field, into)
	}
	return d.basic(node, field, into)
}

func (d *decoder) basic(node *yaml.Node, field string, into reflect.Value) error {
	value := d.scalar(node)
	text, isText := value.(string)
	whole, isWhole := value.(int64)
	truth, isBool := value.(bool)
	switch {
	case into.Kind() == reflect.String && isText:
		into.SetString(text)
	case into.Kind() == reflect.String && node.Kind == yaml.ScalarNode && value != nil:
		return d.mismatch(node, field, "text: put it in quotes")
	case into.Kind() == reflect.String:
		return d.mismatch(node, field, "text")
	case into.Kind() == reflect.Bool && isBool:
		into.SetBool(truth)
	case into.Kind() == reflect.Bool:
		return d.mismatch(node, field, "true or false")
	case into.CanInt() && isWhole && !into.OverflowInt(whole):
		into.SetInt(whole)
	case into.CanUint() && isWhole && whole >= 0:
		into.SetUint(uint64(whole))
	case into.CanUint():
		// The upper half of the range is not a whole number to a manifest.
		large, err := strconv.ParseUint(node.Value, 10, 64)
		if err != nil || isText {
			return d.mismatch(node, field, "a whole number that is not negative, of at most 64 bits")
		}
		into.SetUint(large)
	default:
		return d.mismatch(node, field, "a whole number")
	}
	return nil
}

func (d *decoder) list(node *yaml.Node, field string, into reflect.Value) error {
	if node.Kind != yaml.SequenceNode {
		return d.mismatch(node, field, "a list")
	}
	into.Set(reflect.MakeSlice(into.Type(), len(node.Content), len(node.Content)))
	for i, item := range node.Content {
		if err := d.decode(item, d.enter(field, index(i), item), into.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) mapping(node *yaml.Node, field string, into reflect.Value) error {
	if node.Kind != yaml.MappingNode {
		return d.mismatch(node, field, "a mapping")
	}
	entries, err := d.entries(node, field)
	if err != nil {
		return err
	}
	if into.Kind() == reflect.Struct {
		return d.fields(entries, field, into)
	}
	into.Set(reflect.MakeMapWithSize(into.Type(), len(entries)))
	for _, e := range entries {
		inner, value := d.enter(field, "["+strconv.Quote(e.name)+"]", e.key), reflect.New(into.Type().Elem()).Elem()
		if value.Kind() != reflect.Slice || d.scalar(target(e.value)) != nil {
			if err := d.decode(e.value, inner, value); err != nil {
				return err
			}
		}
		into.SetMapIndex(reflect.ValueOf(e.name), value)
	}
	return nil
}

func (d *decoder) fields(entries []entry, field string, into reflect.Value) error {
	var names []string
	byName := map[string]reflect.Value{}
	for i := range into.NumField() {
		if name, _, _ := strings.Cut(into.Type().Field(i).Tag.Get("json"), ","); name != "" && name != "-" {
			names, byName[name] = append(names, name), into.Field(i)
		}
	}
	for _, e := range entries {
		inner := d.enter(field, "."+e.name, e.key)
		value, known := byName[e.name]
		if !known {
			return d.fail(e.key, inner, unknownField(e.name, names))
		}
		if d.scalar(target(e.value)) == nil {
			continue
		}
		if err := d.decode(e.value, inner, value); err != nil {
			return err
		}
	}
	return nil
}

func unknownField(name string, known []string) error {
	nearest, least := "", min(len(name)/3, 3)+2
	for _, candidate := range known {
		if edits := distance(strings.ToLower(name), strings.ToLower(candidate)); edits < least {
			nearest, least = candidate, edits
		}
	}
	if nearest != "" {
		return fmt.Errorf("unknown field; did you mean %q?", nearest)
	}
	return fmt.Errorf("unknown field; the fields here are %s", strings.Join(known, ", "))
}

// distance counts the letters to add, drop or change to turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
