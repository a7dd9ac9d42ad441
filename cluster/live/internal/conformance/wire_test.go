package conformance_test

import (
	"bufio"
	stdjson "encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"

	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
)

// A real server acts on these kinds a moment later, so the answers to other requests would be a race. TestRequests has them.
const actedOn = "CustomResourceDefinition FlowSchema IngressClass LimitRange MutatingWebhookConfiguration PriorityClass ResourceQuota RuntimeClass " +
	"StorageClass ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration Namespace"

// TestWire sends generated HTTP requests to our transport and to a real server.
func TestWire(t *testing.T) {
	w, m := newTwins(t), readMaterial()
	m.Kinds = slices.DeleteFunc(m.Kinds, func(s subject) bool {
		return s.OpenSchema || slices.Contains(strings.Fields(actedOn), s.Object["kind"].(string))
	})
	// The real server has a manager own these fields, which it then drops.
	maps.DeleteFunc(m.Pod, func(path string, _ []any) bool { return strings.HasSuffix(path, "ontainers.0.restartPolicy") })
	for _, s := range m.Kinds {
		// It also tells these lists, when they are empty, from none.
		for _, path := range []string{"endpoints", "ports", "rules"} {
			if values, has := s.Edits[path]; has {
				s.Edits[path] = slices.DeleteFunc(values, func(value any) bool { return reflect.DeepEqual(value, []any{}) })
			}
		}
	}
	w.define(t, parse(testdata("widgets.yaml")))
	checks := "30"
	if *long {
		checks = "600"
	}
	defaultFlags(t, map[string]string{"rapid.checks": checks, "rapid.seed": "1", "rapid.nofailfile": "true"})
	answers, cases, events := map[string]int{}, 0, 0
	rapid.Check(t, func(rt *rapid.T) {
		cases++
		g := generator{rt, m, scope(fmt.Sprint("wire", cases)), w.View()}
		w.addNamespace(string(g.scope), nil)
		s := g.subject()
		collection := pathOf(g.scope.manifest(s, "a"))
		since := [2]string{versionOf(w.ours.send(call{path: collection})), versionOf(w.real.send(call{path: collection}))}
		var ends []int
		for range 40 {
			verb, ours, real := w.draw(g, s, collection)
			answer, difference := w.compare(ours, real)
			if answers[fmt.Sprint(verb, " ", answer.Code)]++; difference != "" {
				t.Errorf("case %d: %s", cases, difference)
				return // the two sides no longer hold the same
			}
			ends = append(ends, must(strconv.Atoi(versionOf(w.real.send(call{path: "/api/v1/namespaces/default/podtemplates"})))))
		}
		events += w.compareWatches(t, g, s, since, ends)
	})
	total := 0
	for _, answer := range slices.Sorted(maps.Keys(answers)) {
		t.Logf("%6d %s", answers[answer], answer)
		total += answers[answer]
	}
	t.Logf("%6d requests and %d watch events", total, events)
	for _, answer := range []string{"apply 200", "apply 201", "apply 409", "apply 422", "create 400", "update 200", "patch 200", "delete 200", "list 200"} {
		if answers[answer] == 0 {
			t.Errorf("no generated request got the answer %s", answer)
		}
	}
}

// define adds a CRD, and waits until the real server serves it.
func (w *twins) define(t testing.TB, definition *unstructured.Unstructured) {
	create := call{method: http.MethodPost, path: pathOf(definition), body: definition.Object}
	if ours, real := w.ours.send(create), w.real.send(create); ours.Code != http.StatusCreated || real.Code != http.StatusCreated {
		t.Fatal(ours, real)
	}
	spec := objects.Map(definition.Object, "spec")
	served := fmt.Sprintf("/apis/%s/%s/%s", spec["group"], objects.Maps(spec, "versions")[0]["name"], objects.String(spec, "names", "plural"))
	for w.real.send(call{path: served}).Code != http.StatusOK {
		time.Sleep(50 * time.Millisecond)
	}
}

// pathOf is that of an object's collection.
func pathOf(object *unstructured.Unstructured) string {
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	path := "/apis/" + object.GetAPIVersion()
	if resource.Group == "" {
		path = "/api/v1"
	}
	if namespace := object.GetNamespace(); namespace != "" {
		path += "/namespaces/" + namespace
	}
	return path + "/" + resource.Resource
}

// draw returns a request as each side must get it.
func (w *twins) draw(g generator, s subject, collection string) (verb string, ours, real call) {
	request := g.request(s)
	// Each side would make up its own name, and the real one makes a missing Service when it gets a status for it.
	for request.Name == "" || request.Kind == kube.Services.GroupKind && strings.HasSuffix(string(request.Verb), "-status") && g.view.Get(request.Kind, request.Namespace, request.Name) == nil {
		request = g.request(s)
	}
	verb, ours.path = string(request.Verb), collection+"/"+request.Name
	known := dictionary{}
	known.learn("", w.ours.send(ours).Body, w.real.send(ours).Body)
	query := "?fieldManager=" + pick(g, "manager", "one", "one", "two") + pick(g, "option", "", "", "", "", "", "&dryRun=All", "&fieldValidation=Strict")
	if strings.HasSuffix(verb, "-status") {
		ours.path += "/status"
	}
	switch way := pick(g, "way", "plain", "plain", "plain", "plain", "plain", "apply", "apply", "apply", "list"); {
	case way == "list" && !s.ClusterScoped:
		verb, ours.path, query = way, collection, pick(g, "selection", "", "?labelSelector=app%3Dweb", "?fieldSelector=metadata.name%3Da", "?labelSelector=!app")
		if s.Object["kind"] == kube.ServiceAccounts.Kind {
			query = "?fieldSelector=metadata.name!%3Ddefault" // no request made that
		}
	case way == "apply":
		applied, _ := g.edit(s, g.scope.manifest(s, strings.TrimSuffix(request.Name, s.Suffix)[:1]).Object, strings.HasSuffix(verb, "-status"), 0, 1, 1, 2)
		verb, ours.method, ours.contentType, ours.body = way, http.MethodPatch, string(types.ApplyYAMLPatchType), applied
		query += pick(g, "force", "", "", "&force=true")
	case request.Verb == kube.Create:
		ours.method, ours.path, ours.body = http.MethodPost, collection, contentOf(request.Object)
	case request.Object != nil:
		ours.method, ours.body = http.MethodPut, contentOf(request.Object)
		// The times in them are each side's own.
		unstructured.RemoveNestedField(contentOf(request.Object), "metadata", "managedFields")
	case request.Patch != nil:
		ours.method, ours.contentType, ours.body = http.MethodPatch, string(request.PatchType), g.scope.own(stdjson.RawMessage(request.Patch), "")
	case request.Verb == kube.Bind:
		ours.method, ours.path, query = http.MethodPost, ours.path+"/binding", ""
		ours.body = parse(fmt.Sprintf("{apiVersion: v1, kind: Binding, metadata: {name: %s}, target: {name: %s}}", request.Name, request.Node)).Object
	case request.Verb == kube.Evict:
		ours.method, ours.path, query = http.MethodPost, ours.path+"/eviction", ""
		ours.body = parse(fmt.Sprintf("{apiVersion: policy/v1, kind: Eviction, metadata: {name: %s}}", request.Name)).Object
	default:
		ours.method, ours.body, query = http.MethodDelete, g.scope.own(request.DeleteOptions, ""), ""
	}
	ours.path += query
	real = ours
	real.body = known.translate("", ours.body)
	return verb, ours, real
}

// compareWatches resumes a watch on each side from before the case, and returns the number of events.
// Ends has the real revision after each request: of two events for one delete or eviction, we send only the last.
func (w *twins) compareWatches(t *testing.T, g generator, s subject, since [2]string, ends []int) int {
	last := g.scope.manifest(s, "last")
	last.SetLabels(map[string]string{"app": "web"})
	create := call{method: http.MethodPost, path: pathOf(last) + "?fieldManager=one", body: last.Object}
	if answer, difference := w.compare(create, create); difference != "" || answer.Code != http.StatusCreated {
		t.Fatal(answer, difference)
	}
	path := pathOf(last) + "?watch=true" + pick(g, "watched", "", "&labelSelector=app%3Dweb") + "&resourceVersion="
	read := func(body io.ReadCloser, ends []int) (events []seen) {
		defer body.Close()
		for lines, previous := bufio.NewReader(body), -1; ; {
			var event map[string]any
			must(0, json.Unmarshal(must(lines.ReadBytes('\n')), &event))
			name := objects.String(event, "object", "metadata", "name")
			request, _ := slices.BinarySearch(ends, must(strconv.Atoi(objects.String(event, "object", "metadata", "resourceVersion"))))
			if request == previous && ends != nil {
				events = events[:len(events)-1]
			}
			if previous = request; event["type"] == "DELETED" {
				event["object"] = name
			}
			if events = append(events, seen{name, withoutAllocations("", event)}); name == last.GetName() {
				return withoutRepeats(events)
			}
		}
	}
	ours, real := read(w.ours.open(call{path: path + since[0]}).Body, nil), read(w.real.open(call{path: path + since[1]}).Body, ends)
	if difference := cmp.Diff(ours, real); difference != "" {
		t.Errorf("%s (-ours +real):\n%s", path, difference)
	}
	return len(ours)
}

type seen struct {
	Name  string
	Event any
}

// withoutRepeats drops the events that move only a field manager's time, which depends on the clock.
func withoutRepeats(events []seen) []seen {
	latest := map[string]any{}
	return slices.DeleteFunc(events, func(next seen) bool {
		object := next.Event.(map[string]any)["object"]
		repeats := reflect.DeepEqual(object, latest[next.Name])
		latest[next.Name] = object
		return repeats
	})
}
