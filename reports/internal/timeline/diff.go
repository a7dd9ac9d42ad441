package timeline

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/internal/redact"
)

const (
	mostFields   = 40
	longestValue = 300
)

// diffsOf is what a request changed or, if nothing, what it asked for.
func diffsOf(exchange kube.Exchange, masks *redact.Masks) (diffs []Diff) {
	for _, change := range exchange.Changes {
		diff := Diff{Object: kube.KeyOf(change.Latest()).String(), Effect: Removed}
		if change.New != nil {
			if diff.Effect = Changed; change.Old == nil {
				diff.Effect = Created
			}
			diff.compare(shown(encoded(change.Old), change.Kind.Kind, masks), shown(encoded(change.New), change.Kind.Kind, masks))
		}
		diffs = append(diffs, diff)
	}
	sent := sentIn(exchange)
	if len(diffs) > 0 || sent == nil {
		return diffs
	}
	diff := Diff{Object: exchange.Event.Key.String(), Effect: Unchanged}
	if exchange.Event.Code >= http.StatusMultipleChoices {
		diff.Effect = Refused
	}
	before, after := shown(encoded(exchange.Before), exchange.Kind.Kind, masks), shown(sent, exchange.Kind.Kind, masks)
	if exchange.Verb != kube.UpdateStatus && exchange.Verb != kube.PatchStatus {
		delete(before, "status")
		delete(after, "status")
	}
	diff.compare(before, after)
	return []Diff{diff}
}

// sentIn is the object that a request asked for, or nil if that is not known.
func sentIn(exchange kube.Exchange) []byte {
	if exchange.Before != nil && exchange.PatchType == types.MergePatchType {
		patched, _ := jsonpatch.MergePatch(encoded(exchange.Before), exchange.Patch) // nil for a broken patch
		return patched
	}
	return encoded(exchange.Object)
}

func encoded(object kube.Object) []byte {
	if object == nil {
		return nil
	}
	data, _ := json.Marshal(object) // it came from JSON, or from a type made for it
	return data
}

// shown decodes an object, without what is secret and what the store sets on every write.
func shown(data []byte, kind string, masks *redact.Masks) map[string]any {
	var object map[string]any
	if kubejson.Unmarshal(data, &object) != nil || object == nil {
		return nil
	}
	// A client need not have set the kind.
	object["kind"] = kind
	masks.Apply(object)
	if kind == kube.ConfigMaps.Kind {
		// Containers take variables from these too.
		masks.Apply(map[string]any{"kind": kube.Secrets.Kind, "data": object["data"], "stringData": object["binaryData"]})
	}
	delete(object, "kind")
	delete(object, "apiVersion")
	for _, field := range []string{"name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(object, "metadata", field)
	}
	return object
}

func (d *Diff) compare(before, after map[string]any) {
	if before == nil {
		before = map[string]any{}
	}
	if after == nil {
		return // what was sent is not an object
	}
	outline(before, after)
	outline(after, before)
	differences := slices.DeleteFunc(fieldpath.Diff(before, after), func(difference fieldpath.Difference) bool {
		return strings.HasSuffix(difference.Path, ".lastTransitionTime") || strings.HasSuffix(difference.Path, ".lastHeartbeatTime")
	})
	d.Omitted = max(0, len(differences)-mostFields)
	for _, difference := range differences[:len(differences)-d.Omitted] {
		d.Fields = append(d.Fields, Field{difference.Path, clipped(difference.Old, longestValue), clipped(difference.New, longestValue)})
	}
}

// outline gives an object an empty map for each that only the other has, so that
// what is added or removed is told field by field.
func outline(object, other map[string]any) {
	for key, value := range other { // any order
		inner, _ := value.(map[string]any)
		if len(inner) > 0 && object[key] == nil {
			object[key] = map[string]any{}
		}
		if own, ok := object[key].(map[string]any); ok {
			outline(own, inner)
		}
		if entries, _ := value.([]any); len(entries) > 0 {
			own, _ := object[key].([]any)
			object[key] = outlineList(own, entries, key == "containers" || key == "initContainers" || key == "volumes")
		}
	}
}

// outlineList does the same for the entries of a list that goes by name.
func outlineList(own, others []any, byName bool) []any {
	own = append([]any{}, own...)
	for _, entry := range others {
		other, _ := entry.(map[string]any)
		name, named := other["name"].(string)
		if !byName || !named {
			continue
		}
		at := slices.IndexFunc(own, func(each any) bool {
			fields, _ := each.(map[string]any)
			return fields["name"] == name
		})
		if at < 0 {
			at, own = len(own), append(own, map[string]any{"name": name})
		}
		outline(own[at].(map[string]any), other)
	}
	return own
}
