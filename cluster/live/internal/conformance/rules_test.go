package conformance_test

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
)

const (
	podSpec    = `containers: [{name: main, image: "web:1"}]`
	deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {
		selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {` + podSpec + `}}}}`
	service = `{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {ports: [{port: 80}], %s}}`
	widget  = `{apiVersion: example.com/v1, kind: Widget, metadata: {name: %s}, spec: {size: 1, unknown: 1}}`
)

// script sends requests in one namespace, and checks their status codes.
type script struct {
	*bare
	namespace string
}

func (s script) expect(code int, request kube.Request) kube.Object {
	GinkgoHelper()
	object, _ := s.Write(request)
	Expect(s.last.Event.Code).To(Equal(code), s.last.Event.String())
	return object
}

func (s script) send(code int, verb kube.Verb, format string, values ...any) kube.Object {
	GinkgoHelper()
	return s.expect(code, kube.Request{Verb: verb, Namespace: s.namespace, Object: parse(fmt.Sprintf(format, values...))})
}

func about(verb kube.Verb, object kube.Object) kube.Request {
	return kube.Request{Verb: verb, Kind: kube.KindOf(object), Namespace: object.GetNamespace(), Name: object.GetName()}
}

func (s script) patch(code int, verb kube.Verb, object kube.Object, patch string) kube.Object {
	GinkgoHelper()
	request := about(verb, object)
	request.PatchType, request.Patch = types.MergePatchType, must(yaml.YAMLToJSON([]byte(patch)))
	return s.expect(code, request)
}

func (s script) delete(object kube.Object, options metav1.DeleteOptions) kube.Object {
	GinkgoHelper()
	request := about(kube.Delete, object)
	request.DeleteOptions = options
	s.expect(200, request)
	return s.stored(object)
}

func (s script) stored(object kube.Object) kube.Object {
	return s.View().Get(kube.KindOf(object), object.GetNamespace(), object.GetName())
}

func (s script) readyPod(name string) kube.Object {
	GinkgoHelper()
	pod := s.send(201, kube.Create, `{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: {app: web}}, spec: {nodeName: n1, %s}}`, name, podSpec)
	return s.patch(200, kube.PatchStatus, pod, `status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`)
}

func (s script) in(delay time.Duration) time.Time { return s.kernel.Now().Add(delay) }

var _ = DescribeTableSubtree("The API server", Ordered, ContinueOnFailure, func(backend func() cluster.Backend) {
	var s script
	BeforeAll(func() { s.bare = newBare(GinkgoTB(), backend()) })
	BeforeEach(func() {
		Expect(s.kernel.Run(time.Hour)).To(Succeed())
		s.namespace = s.send(201, kube.Create, `{apiVersion: v1, kind: Namespace, metadata: {generateName: spec-}}`).GetName()
	})

	It("fills in defaults, and takes the same manifest again for no change", func() {
		created := s.send(201, kube.Create, deployment).(*appsv1.Deployment)
		Expect(created.Spec.Strategy.RollingUpdate.MaxSurge.String()).To(Equal("25%"))
		Expect(created.Spec.Template.Spec.Containers[0].ImagePullPolicy).To(Equal(corev1.PullIfNotPresent))
		Expect(created.CreationTimestamp.Time).To(BeTemporally("==", s.in(0)))
		s.send(409, kube.Create, deployment)
		Expect(s.send(200, kube.Update, deployment)).To(BeIdenticalTo(created))
		Expect(s.last.Changes).To(BeEmpty())
	})

	It("counts generations, and keeps spec and status apart", func() {
		web := s.send(201, kube.Create, deployment)
		Expect(s.patch(200, kube.Patch, web, `metadata: {labels: {a: b}}`).GetGeneration()).To(BeEquivalentTo(1))
		Expect(s.patch(200, kube.Patch, web, `metadata: {annotations: {a: b}}`).GetGeneration()).To(BeEquivalentTo(2))
		Expect(s.patch(200, kube.Patch, web, `{spec: {replicas: 3}, status: {replicas: 3}}`)).To(And(
			HaveField("Generation", int64(3)), HaveField("Status.Replicas", int32(0))))
		Expect(s.patch(200, kube.PatchStatus, web, `{spec: {replicas: 4}, status: {replicas: 4}}`)).To(And(
			HaveField("Spec.Replicas", HaveValue(Equal(int32(3)))), HaveField("Status.Replicas", int32(4))))
	})

	It("refuses a stale version, an immutable change, and Recreate over a defaulted rollout", func() {
		web := s.send(201, kube.Create, deployment)
		s.patch(200, kube.Patch, web, `spec: {replicas: 2}`)
		s.expect(409, kube.Request{Verb: kube.Update, Object: web})
		s.patch(422, kube.Patch, web, `spec: {selector: {matchLabels: {b: c}}, template: {metadata: {labels: {b: c}}}}`)
		Expect(s.last.Err).To(MatchError(ContainSubstring("field is immutable")))
		s.patch(422, kube.Patch, web, `spec: {strategy: {type: Recreate}}`)
	})

	It("refuses two ports of one name in a container, but not in a pod", func() {
		const pod = `{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a, image: a, ports: [{name: m, containerPort: 1}%s]}]}}`
		s.send(422, kube.Create, pod, `, {name: m, containerPort: 2}`)
		s.send(201, kube.Create, pod, `]}, {name: b, image: b, ports: [{name: m, containerPort: 2}`)
	})

	It("admits pods by the service accounts and priority classes of that very moment", func() {
		const pod = `{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {serviceAccountName: own, priorityClassName: high, ` + podSpec + `}}`
		s.send(201, kube.Create, `{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 7}`)
		s.send(403, kube.Create, pod)
		account := s.send(201, kube.Create, `{apiVersion: v1, kind: ServiceAccount, metadata: {name: own}}`)
		Expect(s.send(201, kube.Create, pod).(*corev1.Pod).Spec).To(And(
			HaveField("Priority", HaveValue(Equal(int32(7)))), HaveField("Tolerations", HaveLen(2)), HaveField("Volumes", HaveLen(1))))
		s.delete(account, metav1.DeleteOptions{})
		s.send(403, kube.Create, pod)
	})

	It("gives claims the default class and a finalizer", func() {
		s.send(201, kube.Create, `{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/disk,
			metadata: {name: usual, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}`)
		claim := s.send(201, kube.Create, `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
			spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
		Expect(claim).To(HaveField("Spec.StorageClassName", HaveValue(Equal("usual"))))
		Expect(s.delete(claim, metav1.DeleteOptions{})).NotTo(BeNil())
		s.patch(200, kube.Patch, claim, `metadata: {finalizers: null}`)
		Expect(s.stored(claim)).To(BeNil())
	})

	It("binds a pod once, and deletes it gracefully on the virtual clock", func() {
		pod := s.send(201, kube.Create, `{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {%s}}`, podSpec)
		bind := about(kube.Bind, pod)
		bind.Node = "n1"
		Expect(s.expect(201, bind).(*corev1.Pod).Status.Conditions[0].LastTransitionTime.Time).To(BeTemporally("==", s.in(0)))
		s.expect(409, bind)
		Expect(s.delete(pod, metav1.DeleteOptions{}).GetDeletionTimestamp().Time).To(BeTemporally("==", s.in(30*time.Second)))
		Expect(s.kernel.Run(4 * time.Second)).To(Succeed())
		Expect(s.delete(pod, *metav1.NewDeleteOptions(10)).GetDeletionTimestamp().Time).To(BeTemporally("==", s.in(6*time.Second)))
		Expect(s.delete(pod, *metav1.NewDeleteOptions(0))).To(BeNil())
	})

	It("leaves a finalizer for the garbage collector", func() {
		web := s.send(201, kube.Create, deployment)
		Expect(s.delete(web, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)}).GetFinalizers()).To(Equal([]string{"foregroundDeletion"}))
		Expect(s.delete(web, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)}).GetFinalizers()).To(Equal([]string{"orphan"}))
		Expect(s.delete(web, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})).To(BeNil())
	})

	It("refuses a delete that names a version and would take away the last finalizer", func() {
		held := s.delete(s.send(201, kube.Create, deployment), metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)})
		request := about(kube.Delete, held)
		request.DeleteOptions = *metav1.NewRVDeletionPrecondition(held.GetResourceVersion())
		request.DeleteOptions.PropagationPolicy = new(metav1.DeletePropagationBackground)
		s.expect(409, request)
	})

	It("drops a StatefulSet's maxUnavailable, unless it came with the set from another cluster", func() {
		const set = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: %s}, spec: {updateStrategy: {rollingUpdate: {maxUnavailable: 2}},
			selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {` + podSpec + `}}}}`
		const limit = "Spec.UpdateStrategy.RollingUpdate.MaxUnavailable"
		Expect(s.send(201, kube.Create, set, "made")).To(HaveField(limit, BeNil()))
		Expect(s.patch(200, kube.Patch, s.send(201, kube.Restore, set, "restored"), `spec: {replicas: 2}`)).To(HaveField(limit+".IntVal", int32(2)))
	})

	It("evicts within a budget", func() {
		const budget = `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s}, spec: {minAvailable: 1, selector: {}}}`
		first, second, guard := s.readyPod("a"), s.readyPod("b"), s.send(201, kube.Create, budget, "guard")
		s.expect(429, about(kube.Evict, first))
		Expect(s.last.Event.Note).To(HaveSuffix("The disruption budget guard is still being processed by the server."))

		s.patch(200, kube.PatchStatus, guard, `status: {observedGeneration: 1, currentHealthy: 2, desiredHealthy: 1, disruptionsAllowed: 1}`)
		Expect(s.expect(201, about(kube.Evict, first)).GetDeletionTimestamp()).NotTo(BeNil())
		Expect(kube.Budgets.Get(s.View(), s.namespace, "guard").Status.DisruptedPods["a"].Time).To(BeTemporally("==", s.in(0)))
		s.expect(429, about(kube.Evict, second))
		Expect(s.last.Event.Note).To(Equal("Cannot evict pod as it would violate the pod's disruption budget. " +
			"The disruption budget guard needs 1 healthy pods and has 2 currently"))

		twin := s.send(201, kube.Create, budget, "twin")
		s.expect(500, about(kube.Evict, second))
		s.delete(twin, metav1.DeleteOptions{})
		s.patch(200, kube.PatchStatus, second, `status: {conditions: null}`)
		stale := about(kube.Evict, second)
		stale.DeleteOptions = *metav1.NewRVDeletionPrecondition("1")
		s.expect(201, stale)
		Expect(s.last.Changes).To(HaveLen(1), "an unready pod costs a healthy budget nothing")
	})

	It("allocates addresses, and keeps them through an update", func() {
		created := s.send(201, kube.Create, service, "a", "type: NodePort").(*corev1.Service)
		Expect(created.Spec.ClusterIP).To(Equal("10.96.1.1"))
		Expect(created.Spec.Ports[0].NodePort).To(BeEquivalentTo(32767))
		Expect(s.send(200, kube.Update, service, "a", "type: NodePort")).To(BeIdenticalTo(created))
		s.send(422, kube.Update, service, "a", "clusterIP: 10.96.0.9")
		s.send(422, kube.Create, service, "b", "clusterIP: 10.96.1.1")
		Expect(s.send(201, kube.Create, service, "b", "clusterIP: 172.30.0.10")).To(HaveField("Spec.ClusterIP", "172.30.0.10"))
	})

	It("refuses odd Services and patches with the server's own codes", func() {
		const twoPorts = `{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {type: NodePort, ports: [{port: 80}, {port: 81}]}}`
		created := s.send(201, kube.Create, `{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {type: NodePort, ports: [{port: 80}]}}`)
		s.send(500, kube.Update, twoPorts)
		s.send(422, kube.Create, `{apiVersion: v1, kind: Service, metadata: {name: b}, spec: {type: ExternalName, externalName: a.b, internalTrafficPolicy: Other}}`)
		patch := about(kube.Patch, created)
		patch.PatchType, patch.Patch = types.StrategicMergePatchType, []byte(`{"spec":{"ports":[{"name":"keyless"}]}}`)
		s.expect(500, patch)
		patch.Patch = []byte(`{"spec":{"$retainKeys":"ports"}}`)
		s.expect(400, patch)
	})

	It("keeps a namespace until it is finalized, and takes nothing new into it", func() {
		account := kube.ServiceAccounts.Get(s.View(), s.namespace, "default")
		Expect(s.delete(account, metav1.DeleteOptions{}).GetUID()).NotTo(Equal(account.UID))
		namespace := *s.delete(kube.Namespaces.Get(s.View(), "", s.namespace), metav1.DeleteOptions{}).(*corev1.Namespace)
		s.send(403, kube.Create, deployment)
		Expect(apierrors.HasStatusCause(s.last.Err, corev1.NamespaceTerminatingCause)).To(BeTrue())
		Expect(s.delete(account, metav1.DeleteOptions{})).To(BeNil())
		namespace.Spec.Finalizers = nil
		s.expect(200, kube.Request{Verb: kube.Finalize, Object: &namespace})
		s.send(404, kube.Create, deployment)
		s.send(404, kube.Restore, deployment)
		s.expect(403, kube.Request{Verb: kube.Delete, Kind: kube.Namespaces.GroupKind, Name: "kube-system"})
	})

	It("serves a custom kind from the moment it is defined until its last object is gone", func() {
		s.send(404, kube.Create, widget, "a")
		crd := s.send(201, kube.Create, "%s", testdata("widgets.yaml"))
		held := s.send(201, kube.Create, widget, "a")
		Expect(objects.Content(held)["spec"]).To(Equal(map[string]any{"size": int64(1), "colour": "red"}))
		s.patch(422, kube.Patch, held, `spec: {size: -1}`)
		s.send(422, kube.Update, widget, "a")
		s.patch(200, kube.Patch, held, `metadata: {finalizers: [example.com/hold]}`)
		s.send(201, kube.Create, widget, "b")

		Expect(s.delete(crd, metav1.DeleteOptions{})).NotTo(BeNil())
		Expect(s.View().List(schema.GroupKind{Group: "example.com", Kind: "Widget"}, "")).To(HaveLen(1))
		s.patch(200, kube.Patch, held, `metadata: {finalizers: null}`)
		Expect(s.stored(crd)).To(BeNil())
		s.send(404, kube.Create, widget, "a")
	})

	It("brings a custom resource into line with a new schema at its next write", func() {
		renamed := strings.NewReplacer("widget", "gizmo", "Widget", "Gizmo")
		crd := s.send(201, kube.Create, "%s", renamed.Replace(testdata("widgets.yaml")))
		first, second := s.send(201, kube.Create, renamed.Replace(widget), "a"), s.send(201, kube.Create, renamed.Replace(widget), "b")
		next := parse(strings.Replace(renamed.Replace(testdata("widgets.yaml")), "colour:", "shade:", 1))
		next.SetResourceVersion(crd.GetResourceVersion())
		s.expect(200, kube.Request{Verb: kube.Update, Object: next})
		for _, written := range []kube.Object{s.patch(200, kube.PatchStatus, first, `status: {ready: true}`), s.patch(200, kube.Patch, second, `{}`)} {
			Expect(objects.Content(written)["spec"]).To(Equal(map[string]any{"size": int64(1), "shade": "red"}))
			Expect(written.GetGeneration()).To(BeEquivalentTo(1))
		}
	})

	It("keeps the CA that is put into a CRD's conversion webhook", func() {
		const injection = `spec: {conversion: {webhook: {clientConfig: {caBundle: Y2E=}}}}`
		crd := s.send(201, kube.Create, "%s", strings.NewReplacer("widget", "gadget", "Widget", "Gadget").Replace(testdata("widgets.yaml")))
		s.patch(422, kube.Patch, crd, injection)
		s.patch(200, kube.Patch, crd, `spec: {conversion: {strategy: Webhook,
  webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: none, name: none}}}}}`)
		labelled := objects.Shallow(s.patch(200, kube.Patch, crd, injection))
		labelled.SetLabels(map[string]string{"a": "b"})
		updated := s.expect(200, kube.Request{Verb: kube.Update, Object: labelled})
		Expect(objects.String(objects.Content(updated), "spec", "conversion", "webhook", "clientConfig", "caBundle")).To(Equal("Y2E="))
	})

	It("restores an object as it was, and goes on from there", func() {
		pod := s.send(201, kube.Restore, `{apiVersion: v1, kind: Pod, status: {phase: Running}, spec: {nodeName: n1, serviceAccountName: gone, tolerations: [{operator: Exists}], %s},
			metadata: {name: web, uid: theirs, generation: 4, resourceVersion: "999", creationTimestamp: "2020-01-01T00:00:00Z"}}`, podSpec)
		Expect(s.patch(200, kube.Patch, pod, `metadata: {labels: {a: b}}`)).To(And(
			HaveField("UID", types.UID("theirs")), HaveField("Generation", int64(4)), HaveField("Status.Phase", corev1.PodRunning),
			HaveField("CreationTimestamp.Time.Year()", 2020), HaveField("Spec.Volumes", BeEmpty())))
		restored := s.send(201, kube.Restore, service, "a", "clusterIP: 172.30.9.9")
		Expect(s.patch(200, kube.Patch, restored, `spec: {selector: {a: b}}`)).To(HaveField("Spec.ClusterIP", "172.30.9.9"))
	})

	It("does not show the objects that a server makes for itself", func() {
		s.send(201, kube.Create, `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: cluster-admin}}`)
	})

	It("refuses what a fail-closed webhook must see, while its Service has no ready pod", func() {
		const secret = `{apiVersion: v1, kind: Secret, metadata: {generateName: s-, labels: {checked: "%t"}}}`
		hook := s.send(201, kube.Create, `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hook},
			webhooks: [{name: check.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: %s, name: hook, path: /check}},
			rules: [{operations: [CREATE], apiGroups: [""], apiVersions: ["*"], resources: [secrets]}],
			namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}, objectSelector: {matchLabels: {checked: "true"}}}]}`, s.namespace)
		s.send(500, kube.Create, secret, true)
		s.send(201, kube.Create, service, "hook", "selector: {app: web}")
		s.send(500, kube.Create, secret, true)
		Expect(s.last.Err).To(MatchError(`Internal error occurred: failed calling webhook "check.example.com": failed to call webhook: ` +
			`Post "https://hook.` + s.namespace + `.svc:443/check?timeout=10s": no endpoints available for service "hook"`))
		s.send(201, kube.Create, secret, false)
		script{s.bare, "default"}.send(201, kube.Create, secret, true)

		pod := s.readyPod("hook")
		s.send(201, kube.Create, secret, true)
		s.delete(pod, metav1.DeleteOptions{})
		s.send(500, kube.Create, secret, true)
		s.delete(hook, metav1.DeleteOptions{})
		s.send(201, kube.Create, secret, true)
	})
},
	Entry("in memory", func() cluster.Backend { return nil }),
	Entry("on envtest", func() cluster.Backend { return realServer(GinkgoTB()) }),
)
