package conformance_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/manifest"
)

// workshop is one refereed server, which takes seconds to start. Each test case
// has a scope on it: a namespace, whose name is also in those of its other objects.
type workshop struct {
	*bare
	*material
	scopes int
}

func (w *workshop) newScope() scope {
	w.scopes++
	name := fmt.Sprint("case", w.scopes)
	must(w.Write(kube.Request{Verb: kube.Create, Object: parse("{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}")}))
	return scope(name)
}

func TestRequests(t *testing.T) {
	judge := newReferee(t)
	w := &workshop{bare: newBare(t, judge), material: readMaterial()}
	defer judge.report(t)
	must(w.Write(kube.Request{Verb: kube.Create, Object: parse(testdata("widgets.yaml"))}))
	for _, s := range w.Kinds {
		if s.OpenSchema {
			kind := (&unstructured.Unstructured{Object: s.Object}).GroupVersionKind()
			must(w.Write(kube.Request{Verb: kube.Create, Object: manifest.OpenCRD(kind, s.ClusterScoped)}))
		}
	}
	t.Run("each edit", w.sweep)
	t.Run("each field", w.changeEachField)
	t.Run("generated", w.generate)
}

// sweep tries each value of the material by itself, in a new object and in an update.
// Unless the run is long, the edits that many kinds share are tried on one.
func (w *workshop) sweep(t *testing.T) {
	requests := 0
	for _, s := range w.Kinds {
		sources := []edits{s.Edits, s.Status}
		if *long || s.Object["kind"] == kube.Pods.Kind {
			sources = append(sources, w.Metadata, w.podEdits(s))
		}
		in := w.newScope()
		requests += w.tryMissing(s, in)
		for i, source := range sources {
			for _, path := range slices.Sorted(maps.Keys(source)) {
				for _, value := range source[path] {
					requests += w.tryEdit(s, in, fmt.Sprint("n", requests), path, in.own(value, ""), i == 1)
				}
			}
		}
	}
	t.Logf("%d requests", requests)
}

// tryMissing updates objects that are not there, and returns the number of requests.
func (w *workshop) tryMissing(s subject, in scope) (requests int) {
	for _, verb := range []kube.Verb{kube.Update, kube.UpdateStatus} {
		for _, uid := range []types.UID{"", "someone-else"} {
			missing := in.manifest(s, fmt.Sprint("missing", requests))
			missing.SetUID(uid)
			w.try(kube.Request{Verb: verb, Object: missing})
			requests++
		}
	}
	return requests
}

// tryEdit returns the number of requests that it has sent.
func (w *workshop) tryEdit(s subject, in scope, name, path string, value any, status bool) int {
	edited := in.manifest(s, name+"-new")
	setAt(edited.Object, path, value)
	w.try(kube.Request{Verb: kube.Create, Object: edited})

	stored := must(w.Write(kube.Request{Verb: kube.Create, Object: in.manifest(s, name)}))
	update := kube.Request{Verb: kube.Update}
	if status {
		update.Verb = kube.UpdateStatus
	}
	body := in.own(contentOf(stored), "").(map[string]any)
	setAt(body, path, value)
	update.Object = &unstructured.Unstructured{Object: body}
	w.try(update)
	return 3
}

// generate is the state machine. It takes rapid's flags, such as -rapid.seed=0 for a random seed.
func (w *workshop) generate(t *testing.T) {
	checks := "40"
	if *long {
		checks = "300"
	}
	defaultFlags(t, map[string]string{"rapid.checks": checks, "rapid.seed": "1", "rapid.steps": "40", "rapid.nofailfile": "true"})
	answers := map[string]int{}
	rapid.Check(t, func(rt *rapid.T) {
		g := generator{rt, w.material, w.newScope(), w.View()}
		// A few kinds at a time, so that requests meet what earlier ones left.
		subjects := []subject{g.subject(), g.subject(), g.subject()}
		if pick(g, "drain", true, false, false, false) {
			pods, budgets := w.Kinds[0], w.Kinds[1]
			subjects = []subject{pods, pods, budgets}
			w.guardPod(g.scope, pods, budgets)
		}
		rt.Repeat(map[string]func(*rapid.T){"request": func(rt *rapid.T) {
			g.T = rt
			request := g.request(pick(g, "subject", subjects...))
			answers[fmt.Sprint(request.Verb, " ", w.try(request))]++
			if err := w.kernel.Run(pick(g, "pause", 0, 1500*time.Millisecond, 10*time.Second)); err != nil {
				rt.Fatal(err)
			}
		}})
	})

	total := 0
	for _, answer := range slices.Sorted(maps.Keys(answers)) {
		t.Logf("%6d %s", answers[answer], answer)
		total += answers[answer]
	}
	if t.Logf("%6d generated requests", total); *long && total < 10_000 {
		t.Error("a long run must generate 10,000 requests")
	}
	for _, answer := range []string{
		"create 201", "create 409", "create 422", "update 200", "update 409", "update 422", "patch 200", "patch 422", "update-status 200",
		"update-status 422", "patch-status 200", "delete 200", "delete 409", "bind 201", "bind 409", "evict 201", "evict 429",
	} {
		if answers[answer] == 0 {
			t.Errorf("no generated request got the answer %s", answer)
		}
	}
}

// guardPod starts a case with a running pod and its budget, which chance seldom brings together.
func (w *workshop) guardPod(in scope, pods, budgets subject) {
	must(w.Write(kube.Request{Verb: kube.Create, Object: in.manifest(budgets, "a")}))
	pod := in.manifest(pods, "a")
	setAt(pod.Object, "spec.nodeName", "n1")
	must(w.Write(kube.Request{Verb: kube.Create, Object: pod}))
	setAt(pod.Object, "status", pods.Status["status"][0])
	must(w.Write(kube.Request{Verb: kube.UpdateStatus, Object: pod}))
}

// defaultFlags sets the flags that the command line has not.
func defaultFlags(t *testing.T, defaults map[string]string) {
	flag.Visit(func(given *flag.Flag) { delete(defaults, given.Name) })
	for name, value := range defaults {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
}
