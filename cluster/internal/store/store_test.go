package store_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/upsim/upsim/cluster/internal/store"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

func TestStore(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Store")
}

var (
	pods, budgets = kube.Pods.GroupKind, kube.Budgets.GroupKind

	word      = rapid.SampledFrom([]string{"a", "b", "c"})
	labels    = rapid.MapOfN(word, word, 0, 3)
	selectors = rapid.Custom(func(t *rapid.T) *metav1.LabelSelector {
		selector := &metav1.LabelSelector{MatchLabels: rapid.MapOfN(word, word, 0, 2).Draw(t, "labels")}
		if rapid.Bool().Draw(t, "has an expression") {
			selector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: word.Draw(t, "key"), Operator: metav1.LabelSelectorOpExists}}
		}
		return selector
	})
)

// Indexes are built at their first use and kept up from then, so queries and
// changes come in any order.
func TestIndexesAgreeWithAScan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kernel := sim.New(sim.Options{})
		objects := store.New(kernel)
		view := objects.View(kernel.Running())
		model := map[schema.GroupKind]map[string]kube.Object{pods: {}, budgets: {}}
		put := func(t *rapid.T, kind schema.GroupKind, object kube.Object) {
			object.SetNamespace(word.Draw(t, "namespace"))
			object.SetName(word.Draw(t, "name"))
			key := object.GetNamespace() + "/" + object.GetName()
			change := kube.Change{Kind: kind, Old: model[kind][key], New: object}
			if model[kind][key] = object; change.Old != nil && rapid.Bool().Draw(t, "delete") {
				change.New = nil
				delete(model[kind], key)
			}
			objects.Apply([]kube.Change{change})
		}
		expect := func(t *rapid.T, kind schema.GroupKind, found []kube.Object, belongs func(kube.Object) bool) {
			var wanted []kube.Object
			for _, key := range slices.Sorted(maps.Keys(model[kind])) {
				if belongs(model[kind][key]) {
					wanted = append(wanted, model[kind][key])
				}
			}
			if !slices.Equal(found, wanted) {
				t.Fatalf("found %v, and a scan finds %v", found, wanted)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"change a pod": func(t *rapid.T) {
				pod := &corev1.Pod{Spec: corev1.PodSpec{NodeName: word.Draw(t, "node")}}
				pod.Labels = labels.Draw(t, "labels")
				for _, owner := range rapid.SliceOfN(word, 0, 3).Draw(t, "owners") {
					pod.OwnerReferences = append(pod.OwnerReferences, metav1.OwnerReference{UID: types.UID(owner)})
				}
				put(t, pods, pod)
			},
			"change a budget": func(t *rapid.T) {
				put(t, budgets, &policyv1.PodDisruptionBudget{Spec: policyv1.PodDisruptionBudgetSpec{Selector: selectors.Draw(t, "selector")}})
			},
			"query": func(t *rapid.T) {
				key, selector, set := word.Draw(t, "key"), selectors.Draw(t, "selector"), labels.Draw(t, "labels")
				here := func(object kube.Object) bool { return object.GetNamespace() == key }
				expect(t, pods, view.List(pods, ""), func(kube.Object) bool { return true })
				expect(t, pods, view.List(pods, key), here)
				expect(t, pods, view.OnNode(key), func(pod kube.Object) bool { return pod.(*corev1.Pod).Spec.NodeName == key })
				expect(t, pods, view.Owned(pods, types.UID(key)), func(pod kube.Object) bool {
					return slices.Contains(pod.GetOwnerReferences(), metav1.OwnerReference{UID: types.UID(key)})
				})
				expect(t, pods, view.Select(pods, key, selector), func(pod kube.Object) bool { return here(pod) && kube.Matches(selector, pod.GetLabels()) })
				expect(t, budgets, view.Selecting(budgets, key, set), func(budget kube.Object) bool {
					return here(budget) && kube.Matches(kube.SelectorOf(budget), set)
				})
			},
		})
	})
}

var _ = Describe("A lagging view", func() {
	var (
		kernel  *sim.Kernel
		objects *store.Store
		actor   *sim.Actor
		view    *store.View
		seen    []string
	)
	add := func(kind schema.GroupKind, name string) {
		event := kernel.Record(sim.Event{Note: name})
		objects.Apply([]kube.Change{{Kind: kind, New: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}}, Event: event}})
	}
	run := func(seconds time.Duration) { Expect(kernel.Run(seconds * time.Second)).To(Succeed()) }

	BeforeEach(func() {
		kernel, seen = sim.New(sim.Options{}), nil
		objects, actor = store.New(kernel), kernel.NewActor("reader")
		view = objects.View(actor)
		view.Watch(schema.GroupKind{}, func(change kube.Change) {
			Expect(view.Get(change.Kind, "", change.New.GetName())).To(BeIdenticalTo(change.New))
			seen = append(seen, fmt.Sprint(kernel.Trace().Event(kernel.Cause()).Note, " at ", kernel.Elapsed()))
		})
		view.Lag(store.Lag{Kind: "Pod", Delay: 10 * time.Second, Until: 5 * time.Second})
	})

	It("sees one kind late, and the others at once", func() {
		add(pods, "late")
		add(budgets, "prompt")
		Expect(view.List(pods, "")).To(BeEmpty())
		Expect(objects.View(actor).List(pods, "")).To(HaveLen(1))
		run(20)
		Expect(seen).To(Equal([]string{"prompt at 0s", "late at 10s"}))
	})

	It("keeps the order of changes when the lag ends, and then catches up", func() {
		add(pods, "first")
		run(6)
		add(pods, "second")
		run(6)
		add(pods, "third")
		Expect(seen).To(Equal([]string{"first at 10s", "second at 10s", "third at 12s"}))
	})

	It("tells a killed actor nothing", func() {
		add(pods, "late")
		actor.Kill()
		add(budgets, "prompt")
		run(20)
		Expect(seen).To(BeEmpty())
	})
})
