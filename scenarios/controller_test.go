package scenarios_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/scenarios/matchers"
)

var _ = Describe("a controller of the user's", func() {
	type body func(context.Context, client.Client, clock.Clock, reconcile.Request) (reconcile.Result, error)
	var (
		scenario *scenarios.Scenario
		guest    scenarios.Controller
		lives    int
	)
	BeforeEach(func() {
		lives = 0
		guest = scenarios.Controller{Name: "my-controller", Watches: []scenarios.Watch{{Object: &corev1.Node{}}}}
		scenario = &scenarios.Scenario{
			Cluster: scenarios.Cluster{Pools: []scenarios.Pool{{Name: "worker", Nodes: 1}}},
			Steps:   []scenarios.Step{{UpdateNodes: true}},
		}
	})
	try := func(do body) (*scenarios.Result, error) {
		guest.New = func(c client.Client, now clock.Clock) reconcile.Reconciler {
			lives++
			return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
				return do(ctx, c, now, request)
			})
		}
		return scenarios.Run(scenario, scenarios.Options{Controllers: []scenarios.Controller{guest}})
	}
	run := func(do body) *scenarios.Result {
		GinkgoHelper()
		result, err := try(do)
		Expect(err).NotTo(HaveOccurred())
		return result
	}
	idle := func(context.Context, client.Client, clock.Clock, reconcile.Request) (reconcile.Result, error) {
		return reconcile.Result{}, nil
	}
	editing := func(edit func(*corev1.Node) bool) body {
		return func(ctx context.Context, c client.Client, _ clock.Clock, request reconcile.Request) (reconcile.Result, error) {
			node := &corev1.Node{}
			if err := c.Get(ctx, request.NamespacedName, node); err != nil || !edit(node) {
				return reconcile.Result{}, err
			}
			return reconcile.Result{}, c.Update(ctx, node)
		}
	}
	rebooting := func(node *corev1.Node) bool {
		due := node.Annotations[scenarios.UpdateAnnotation] != "" && node.Annotations[scenarios.RebootAnnotation] == ""
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, scenarios.RebootAnnotation, "now")
		return due
	}
	fault := func(f scenarios.Fault) scenarios.Step { return scenarios.Step{Fault: &f} }
	times := func(result *scenarios.Result, verb string) (at []time.Duration) {
		for event := range result.Trace.All() {
			if event.Actor == guest.Name && event.Verb == verb {
				at = append(at, event.At)
			}
		}
		return at
	}

	It("backs off, requeues and sleeps in virtual time", func() {
		guest.Watches[0].Predicate = predicate.GenerationChangedPredicate{}
		result := run(func(_ context.Context, _ client.Client, now clock.Clock, _ reconcile.Request) (reconcile.Result, error) {
			switch since := now.Since(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)); {
			case since < 30*time.Millisecond:
				return reconcile.Result{}, errors.New("not yet")
			case since < time.Minute:
				return reconcile.Result{RequeueAfter: 10 * time.Minute}, nil
			}
			now.Sleep(time.Second)
			return reconcile.Result{}, reconcile.TerminalError(errors.New("never"))
		})
		Expect(times(result, "ReconcileFailed")).To(Equal([]time.Duration{
			0, 5 * time.Millisecond, 15 * time.Millisecond, 10*time.Minute + time.Second + 35*time.Millisecond,
		}))
		Expect(result.Verdict).To(Equal(scenarios.Passed), "our own pools ran beside it")
	})

	It("reconciles what a watch maps to", func() {
		seen := map[string]bool{}
		guest.Watches[0].Map = func(_ context.Context, _ client.Client, object client.Object) []reconcile.Request {
			return []reconcile.Request{{NamespacedName: types.NamespacedName{Name: object.(*corev1.Node).Labels[corev1.LabelTopologyZone]}}}
		}
		run(func(_ context.Context, _ client.Client, _ clock.Clock, request reconcile.Request) (reconcile.Result, error) {
			seen[request.Name] = true
			return reconcile.Result{}, nil
		})
		Expect(seen).To(Equal(map[string]bool{"a": true}))
	})

	Context("in place of the pools", func() {
		BeforeEach(func() { guest.ReplacesPools = true })

		It("completes once it has rebooted each node", func() {
			scenario.Cluster.Pools[0].Nodes = 3
			result := run(editing(rebooting))
			Expect(result.Surprises).To(BeEmpty())
			Expect(result.Nodes.Rebooted).To(Equal(3))
			Expect(times(result, "update")).To(HaveLen(3))
		})

		DescribeTable("is stuck", func(edit func(*corev1.Node) bool, steps ...scenarios.Step) {
			scenario.Steps = append(scenario.Steps, steps...)
			result := run(editing(edit))
			Expect(result.Outcome).To(Equal(invariant.Stuck))
			Expect(result.Violations).To(ContainElement(HaveField("Invariant", "update-finishes")))
		},
			Entry("if it does nothing", func(*corev1.Node) bool { return false }),
			Entry("if only a crash restarts the node", func(*corev1.Node) bool { return false },
				scenarios.Step{After: scenarios.Duration(time.Minute), Fault: &scenarios.Fault{Type: scenarios.NodeCrash, Node: "worker-0", For: scenarios.Duration(time.Minute)}}),
			Entry("if it only removes the mark", func(node *corev1.Node) bool {
				marked := node.Annotations[scenarios.UpdateAnnotation] != ""
				delete(node.Annotations, scenarios.UpdateAnnotation)
				defer metav1.SetMetaDataLabel(&node.ObjectMeta, "tried", "yes")
				return marked && node.Labels["tried"] == ""
			}),
			Entry("if it leaves the node cordoned", func(node *corev1.Node) bool {
				node.Spec.Unschedulable = true
				return rebooting(node)
			}),
		)

		It("is built anew at a restart, also one that is aimed at the pools", func() {
			scenario.Steps = append(scenario.Steps, fault(scenarios.Fault{Type: scenarios.Restart, Actor: "node-pools", For: scenarios.Duration(time.Minute)}))
			result := run(editing(rebooting))
			Expect(result.Surprises).To(BeEmpty())
			Expect(times(result, "Started")).To(HaveLen(2))
			Expect(lives).To(Equal(4), "twice in each of two runs")
		})

		DescribeTable("is held up by", func(f scenarios.Fault) {
			f.Actor, f.For = guest.Name, scenarios.Duration(5*time.Minute)
			scenario.Steps = []scenarios.Step{fault(f), {UpdateNodes: true}}
			result := run(editing(rebooting))
			Expect(result.Surprises).To(BeEmpty())
			writes := times(result, "update")
			Expect(writes[len(writes)-1].Seconds()).To(BeNumerically(">=", result.StartSeconds+300))
		},
			Entry("a stale cache", scenarios.Fault{Type: scenarios.StaleCache, Delay: scenarios.Duration(5 * time.Minute)}),
			Entry("API errors", scenarios.Fault{Type: scenarios.APIError}),
		)
	})

	Context("in place of the orchestrator", func() {
		settings := func(version string) []*unstructured.Unstructured {
			return []*unstructured.Unstructured{{Object: map[string]any{
				"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"namespace": "default", "name": "settings"}, "data": map[string]any{"version": version},
			}}}
		}
		BeforeEach(func() {
			version := &unstructured.Unstructured{}
			version.SetGroupVersionKind(api.ClusterVersionKind)
			guest.ReplacesOrchestrator, guest.Watches = true, []scenarios.Watch{{Object: version}}
			scenario.Releases = []scenarios.Release{{Version: "1.0.0", Objects: settings("1.0.0")}, {Version: "1.0.1", Objects: settings("1.0.1")}}
			scenario.Steps = []scenarios.Step{{Install: "1.0.0"}, {Update: "1.0.1"}}
		})
		claiming := func(apply bool) body {
			return func(ctx context.Context, c client.Client, _ clock.Clock, request reconcile.Request) (reconcile.Result, error) {
				version := guest.Watches[0].Object.DeepCopyObject().(*unstructured.Unstructured)
				Expect(c.Get(ctx, request.NamespacedName, version)).To(Succeed())
				wanted, _, _ := unstructured.NestedString(version.Object, "spec", "desiredUpdate", "image")
				if inForce, _, _ := unstructured.NestedString(version.Object, "status", "desired", "image"); wanted == "" || wanted == inForce {
					return reconcile.Result{}, nil
				}
				report := func(state string) error {
					return c.Status().Patch(ctx, version, client.RawPatch(types.MergePatchType, fmt.Appendf(nil,
						`{"status":{"desired":{"version":"1.0.1","image":%q},"history":[{"state":%q,"version":"1.0.1","image":%[1]q}]}}`, wanted, state)))
				}
				Expect(report("Partial")).To(Succeed())
				if apply {
					Expect(c.Patch(ctx, settings("")[0], client.RawPatch(types.MergePatchType, []byte(`{"data":{"version":"1.0.1"}}`)))).To(Succeed())
				}
				return reconcile.Result{}, report("Completed")
			}
		}

		It("passes if it applies the release", func() {
			result := run(claiming(true))
			Expect(result.Violations).To(BeEmpty())
			Expect(result.Verdict).To(Equal(scenarios.Passed))
			Expect(result.Nodes.Rebooted).To(Equal(1), "our own pools follow it")
		})
		It("is stuck if it does nothing", func() { Expect(run(idle).Outcome).To(Equal(invariant.Stuck)) })
		It("fails if it only says that it is done", func() {
			Expect(run(claiming(false)).Violations).To(ContainElement(HaveField("Invariant", "converges")))
		})
	})

	It("is an error if the run does not repeat", func() {
		_, err := try(func(context.Context, client.Client, clock.Clock, reconcile.Request) (reconcile.Result, error) {
			if lives == 1 {
				return reconcile.Result{}, reconcile.TerminalError(errors.New("only the first time"))
			}
			return reconcile.Result{}, nil
		})
		Expect(err).To(MatchError(And(ContainSubstring("does not repeat"), ContainSubstring("my-controller: ReconcileFailed"))))
	})

	It("repeats fewer and fewer of the runs that share a cache, and each that fails", func() {
		guest.New = func(client.Client, clock.Clock) reconcile.Reconciler {
			lives++
			return reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) { return reconcile.Result{}, nil })
		}
		scenario.Cluster.Pools[0].Nodes = 2
		options := scenarios.Options{Controllers: []scenarios.Controller{guest}, Cache: &scenarios.Cache{}}
		for options.Seed = 1; options.Seed <= 10; options.Seed++ {
			Expect(scenarios.Run(scenario, options)).To(matchers.Pass())
		}
		Expect(lives).To(Equal(10+4), "runs 1, 2, 4 and 8 are repeated")

		lives, options.Defects = 0, []string{"no-uncordon"}
		Expect(scenarios.Run(scenario, options)).NotTo(matchers.Pass())
		Expect(lives).To(Equal(2))

		lives, options.Defects, scenario.Expect.Outcome = 0, nil, invariant.Stuck
		Expect(scenarios.Run(scenario, options)).NotTo(matchers.Pass())
		Expect(lives).To(Equal(2), "an unmet expectation is a failure too")
	})

	It("crashes the run if it waits on a timer", func() {
		result := run(func(_ context.Context, _ client.Client, now clock.Clock, _ reconcile.Request) (reconcile.Result, error) {
			<-now.After(time.Second)
			return reconcile.Result{}, nil
		})
		Expect(result.Outcome).To(Equal(invariant.Crashed))
		Expect(result.Reason).To(ContainSubstring("RequeueAfter"))
	})

	DescribeTable("is refused", func(spoil func(), says string) {
		spoil()
		_, err := try(idle)
		Expect(err).To(MatchError(ContainSubstring(says)))
	},
		Entry("with a component's name", func() { guest.Name = "node-controller" }, "needs a name"),
		Entry("with no watch", func() { guest.Watches = nil }, "watches nothing"),
		Entry("with a watch of no kind", func() { guest.Watches[0].Object = &unstructured.Unstructured{} }, "watch 0"),
	)
})
