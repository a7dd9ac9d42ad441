package conformance_test

import (
	"maps"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"

	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
)

// generator draws requests about a few objects, whose names are its scope's own.
type generator struct {
	*rapid.T
	*material
	scope scope
	view  kube.View
}

// pick draws evenly. Rapid favours the first of a list, which would starve the last.
func pick[T any](g generator, label string, choices ...T) T {
	return choices[rapid.Uint64().Draw(g.T, label)*0x9e3779b97f4a7c15>>33%uint64(len(choices))]
}

func (g generator) subject() (s subject) {
	var weighted []subject
	for _, s := range g.Kinds {
		weighted = append(weighted, slices.Repeat([]subject{s}, max(s.Weight, 1))...)
	}
	return pick(g, "kind", weighted...)
}

// target returns a request that names an object, the object as its manifest
// has it, and the stored one, or the manifest again if there is none.
func (g generator) target(s subject, verb kube.Verb) (request kube.Request, manifest, current map[string]any) {
	object := g.scope.manifest(s, pick(g, "name", "a", "a", "a", "b"))
	request = kube.Request{Verb: verb, Kind: kube.KindOf(object), Namespace: object.GetNamespace(), Name: object.GetName()}
	if current = contentOf(g.view.Get(request.Kind, request.Namespace, request.Name)); current == nil {
		current = object.Object
	}
	return request, object.Object, current
}

// edit returns a changed copy of an object, and the change as a JSON patch.
func (g generator) edit(s subject, original map[string]any, status bool, counts ...int) (edited map[string]any, operations []any) {
	edited, operations = g.scope.own(original, "").(map[string]any), []any{}
	for range pick(g, "edits", counts...) {
		from := s.Edits
		switch source := pick(g, "source", "kind", "kind", "pod", "pod", "pod", "metadata", "status"); {
		case s.Status != nil && (source == "status" || status && source != "metadata"):
			from = s.Status
		case source == "pod" && s.Pod != "":
			from = g.podEdits(s)
		case source == "metadata":
			from = g.Metadata
		}
		path := pick(g, "path", slices.Sorted(maps.Keys(from))...)
		value := g.scope.own(pick(g, "value", from[path]...), "")
		setAt(edited, path, value)
		operation := map[string]any{"op": "add", "path": "/" + strings.ReplaceAll(path, ".", "/"), "value": value}
		if value == nil {
			operation["op"] = "remove"
		}
		operations = append(operations, operation)
	}
	return edited, operations
}

func (g generator) request(s subject) kube.Request {
	verbs := []kube.Verb{kube.Create, kube.Update, kube.Update, kube.Update, kube.Patch, kube.Patch, kube.Delete}
	if s.Status != nil {
		verbs = append(verbs, kube.UpdateStatus, kube.UpdateStatus, kube.PatchStatus)
	}
	switch s.Object["kind"] {
	case kube.Pods.Kind:
		verbs = append(verbs, kube.Bind, kube.Bind, kube.Evict, kube.Evict, kube.Evict)
	case kube.Namespaces.Kind:
		verbs = append(verbs, kube.Finalize, kube.Finalize)
	}
	request, manifest, current := g.target(s, pick(g, "verb", verbs...))
	if g.view.Get(request.Kind, request.Namespace, request.Name) == nil && pick(g, "create first", true, true, true, true, false) {
		request.Verb = kube.Create
	}
	status := request.Verb == kube.UpdateStatus || request.Verb == kube.PatchStatus
	switch request.Verb {
	case kube.Create:
		body, _ := g.edit(s, manifest, false, 0, 1, 1, 2)
		object := &unstructured.Unstructured{Object: body}
		if request.Object = object; s.Suffix == "" && pick(g, "naming", 0, 1, 2, 3, 4, 5, 6, 7, 8, 9) == 0 {
			request.Name = ""
			object.SetName(pick(g, "odd name", "", "", "Not_A_Name", "1."+string(g.scope)))
			object.SetGenerateName(pick(g, "prefix", "", "made-"))
		}
	case kube.Patch, kube.PatchStatus:
		edited, operations := g.edit(s, current, status, 1, 1, 2)
		request.PatchType = pick(g, "patch type", types.MergePatchType, types.StrategicMergePatchType, types.JSONPatchType)
		if request.Patch = must(json.Marshal(operations)); request.PatchType != types.JSONPatchType {
			request.Patch = must(jsonpatch.CreateMergePatch(must(json.Marshal(current)), must(json.Marshal(edited))))
		}
	case kube.Delete, kube.Evict:
		request.DeleteOptions = g.deleteOptions(current)
		if wanted := request.DeleteOptions.Preconditions; request.Verb == kube.Evict && wanted != nil && wanted.UID != nil {
			// The server tries an eviction with a wrong UID for ten seconds before it gives up.
			wanted.UID = new(types.UID(objects.String(current, "metadata", "uid")))
		}
	case kube.Bind:
		request.Node = pick(g, "node", "n1", "n2")
	default:
		body, _ := g.edit(s, pick(g, "starting from", current, current, current, manifest), status, 0, 1, 1, 1, 2)
		request.Object = &unstructured.Unstructured{Object: body}
	}
	return request
}

func (g generator) deleteOptions(current map[string]any) metav1.DeleteOptions {
	uid, version := objects.String(current, "metadata", "uid"), objects.String(current, "metadata", "resourceVersion")
	return metav1.DeleteOptions{
		GracePeriodSeconds: pick(g, "grace", nil, nil, new(int64(0)), new(int64(3)), new(int64(60))),
		PropagationPolicy: pick(g, "propagation", nil, nil, nil,
			new(metav1.DeletePropagationBackground), new(metav1.DeletePropagationForeground), new(metav1.DeletePropagationOrphan)),
		Preconditions: pick(g, "preconditions", nil, nil, nil, nil, metav1.NewUIDPreconditions(uid), &metav1.Preconditions{ResourceVersion: &version},
			metav1.NewUIDPreconditions("someone-else"), &metav1.Preconditions{ResourceVersion: new("1")}),
	}
}
