package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kubejson "sigs.k8s.io/json"

	"github.com/upsim/upsim/internal/convert"
)

// Typed returns an object as its client-go type, without the fields that the
// type lacks. It returns nil, nil for a kind that is stored unstructured.
func Typed(object *unstructured.Unstructured) (runtime.Object, error) {
	typed, _, err := decode(object)
	return typed, err
}

// MakeSharable readies a typed object for parallel runs. A quantity keeps its text
// once it has been measured, so the first run to measure one would write to it.
func MakeSharable(object runtime.Object) {
	if typed, ok := object.(interface{ Size() int }); ok {
		typed.Size()
	}
}

// Prune is [Typed], and also takes the unknown fields out of the object and
// returns their paths.
func Prune(object *unstructured.Unstructured) (typed runtime.Object, dropped []string, err error) {
	for {
		typed, unknown, err := decode(object)
		before := len(dropped)
		for _, path := range unknown {
			if removePath(object.Object, path) {
				dropped = append(dropped, path)
			}
		}
		// The decoder reports only so many fields at a time.
		if len(dropped)-before < unknownFieldsReported {
			return typed, dropped, err
		}
	}
}

const unknownFieldsReported = 100

// decode takes all that is in doubt through JSON, as the API server does. The
// reflective converter would wrap a number that is too large, and does not name
// the field at fault.
func decode(object *unstructured.Unstructured) (typed runtime.Object, unknown []string, err error) {
	kind := object.GroupVersionKind()
	if typed = New(kind.GroupKind()); typed == nil {
		return nil, nil, nil
	}
	if kind.Version != "v1" {
		return nil, nil, fmt.Errorf("%s %q has the unknown apiVersion %q; use %s", kind.Kind, object.GetName(), object.GetAPIVersion(), kind.GroupKind().WithVersion("v1").GroupVersion())
	}
	if unknown, err = UnknownFields(object, typed); err != nil {
		return nil, nil, err
	}
	return typed, unknown, nil
}

// UnknownFields decodes an object into an empty one of its Go type, and returns the paths of the fields that the type lacks.
func UnknownFields(object *unstructured.Unstructured, empty runtime.Object) ([]string, error) {
	if convert.Exactly(object.Object, empty) {
		return nil, nil
	}
	kind := object.GetKind()
	data, err := json.Marshal(object.Object)
	if err != nil {
		return nil, fmt.Errorf("%s %q: %w", kind, object.GetName(), err)
	}
	strict, err := kubejson.UnmarshalStrict(data, empty, kubejson.DisallowUnknownFields)
	if err != nil {
		return nil, fmt.Errorf("%s %q: %s", kind, object.GetName(), explainDecoding(err))
	}
	var unknown []string
	for _, err := range strict {
		if field, ok := errors.AsType[kubejson.FieldError](err); ok {
			unknown = append(unknown, field.FieldPath())
		}
	}
	return unknown, nil
}

var embeddedName = regexp.MustCompile(`(^|\.)[A-Z]\w*`)

func explainDecoding(err error) string {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return "a field has a value that it cannot take: " + err.Error()
	}
	want := "a mapping"
	switch kind := wrong.Type.Kind(); {
	case kind == reflect.String:
		want = "text; put it in quotes"
	case kind == reflect.Bool:
		want = "true or false, without quotes"
	case kind == reflect.Slice:
		want = "a list"
	case kind >= reflect.Int && kind <= reflect.Uint64:
		want = fmt.Sprintf("a whole number of at most %d bits, without quotes", wrong.Type.Bits())
	}
	path := strings.TrimPrefix(embeddedName.ReplaceAllString(wrong.Field, ""), ".")
	return fmt.Sprintf("%s has the wrong type (%s) and must be %s", path, wrong.Value, want)
}

// removePath deletes the field at a path such as spec.ports[0].name. The names
// in it may hold dots themselves.
func removePath(value any, path string) bool {
	switch value := value.(type) {
	case []any:
		digits, rest, _ := strings.Cut(strings.TrimPrefix(path, "["), "]")
		i, err := strconv.Atoi(digits)
		return err == nil && i >= 0 && i < len(value) && removePath(value[i], strings.TrimPrefix(rest, "."))
	case map[string]any:
		for i := range len(path) {
			if (path[i] == '.' || path[i] == '[') && removePath(value[path[:i]], strings.TrimPrefix(path[i:], ".")) {
				return true
			}
		}
		_, found := value[path]
		delete(value, path)
		return found
	}
	return false
}
