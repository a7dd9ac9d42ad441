package cluster_test

import (
	"context"
	"reflect"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
)

func fromYAML(text string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal([]byte(text), object)).To(Succeed())
	return object
}

const widgetDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {plural: widgets, kind: Widget}
  versions:
  - {name: v1beta1, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
`

var _ = Describe("A connection", func() {
	var (
		c       *cluster.Cluster
		clients *cluster.Connection
	)
	ctx := context.Background()
	definitions := schema.GroupVersionResource{Group: kube.CRDs.Group, Version: "v1", Resource: "customresourcedefinitions"}
	BeforeEach(func() {
		kernel, started := apiOnly(GinkgoT())
		c, clients = started, started.Connect(kernel.NewActor("operator"))
	})

	Describe("has a typed client that", func() {
		It("returns copies, and lists by label and field", func() {
			pods := clients.Kubernetes.CoreV1().Pods("default")
			for _, pod := range []*corev1.Pod{webPod("a", "n1"), webPod("b", "n1"), webPod("c", "n2")} {
				created, err := pods.Create(ctx, pod, metav1.CreateOptions{})
				Expect(err).NotTo(HaveOccurred())
				created.Labels["app"], pod.Labels["app"] = "changed", "changed"
			}
			list := func(labels, fields string) (*corev1.PodList, error) {
				return pods.List(ctx, metav1.ListOptions{LabelSelector: labels, FieldSelector: fields})
			}
			Expect(list("app=web", "")).To(HaveField("Items", HaveLen(3)))
			Expect(list("name!=a", "spec.nodeName=n1")).To(HaveField("Items", ConsistOf(HaveField("Name", "b"))))
			Expect(errorOf(list("", "spec.colour=red"))).To(MatchError("field label not supported: spec.colour"))
		})

		It("binds, reports status and evicts", func() {
			pods, name := clients.Kubernetes.CoreV1().Pods("default"), metav1.ObjectMeta{Namespace: "default", Name: "a"}
			Expect(pods.Create(ctx, webPod("a", ""), metav1.CreateOptions{})).Error().To(Succeed())
			Expect(pods.Bind(ctx, &corev1.Binding{ObjectMeta: name, Target: corev1.ObjectReference{Name: "n1"}}, metav1.CreateOptions{})).To(Succeed())
			Expect(pods.UpdateStatus(ctx, &corev1.Pod{ObjectMeta: name, Status: corev1.PodStatus{Phase: corev1.PodRunning}}, metav1.UpdateOptions{})).To(
				And(HaveField("Spec.NodeName", "n1"), HaveField("Status.Phase", corev1.PodRunning)))
			Expect(pods.EvictV1(ctx, &policyv1.Eviction{ObjectMeta: name})).To(Succeed())
			Expect(kube.Pods.Get(c.View(), "default", "a").DeletionTimestamp).NotTo(BeNil())
			Expect(clients.Kubernetes.PolicyV1().Evictions("default").Evict(ctx, &policyv1.Eviction{ObjectMeta: name, DeleteOptions: metav1.NewDeleteOptions(0)})).To(Succeed())
			Expect(kube.Pods.List(c.View(), "")).To(BeEmpty())
		})

		It("scales", func() {
			deployments := clients.Kubernetes.AppsV1().Deployments("default")
			Expect(deployments.Create(ctx, webDeployment(), metav1.CreateOptions{})).Error().To(Succeed())
			scale, err := deployments.GetScale(ctx, "web", metav1.GetOptions{})
			Expect(err).NotTo(HaveOccurred())
			scale.Spec = autoscalingv1.ScaleSpec{Replicas: 3}
			Expect(deployments.UpdateScale(ctx, "web", scale, metav1.UpdateOptions{})).To(HaveField("Spec.Replicas", int32(3)))
			Expect(errorOf(deployments.UpdateScale(ctx, "web", scale, metav1.UpdateOptions{}))).To(MatchError(apierrors.IsConflict, "IsConflict"))
		})

		It("handles the kinds that are stored unstructured", func() {
			leases := clients.Kubernetes.CoordinationV1().Leases("default")
			lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "lock"}, Spec: coordinationv1.LeaseSpec{HolderIdentity: new("me")}}
			Expect(leases.Create(ctx, lease, metav1.CreateOptions{})).To(HaveField("Spec", lease.Spec))
			Expect(leases.List(ctx, metav1.ListOptions{})).To(HaveField("Items", HaveLen(1)))
			Expect(leases.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})).To(Succeed())
			Expect(leases.List(ctx, metav1.ListOptions{})).To(HaveField("Items", BeEmpty()))
		})

		It("answers a dry run, and stores nothing", func() {
			pods := clients.Kubernetes.CoreV1().Pods("default")
			Expect(pods.Create(ctx, webPod("a", ""), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})).To(HaveField("Spec.DNSPolicy", BeEquivalentTo("ClusterFirst")))
			Expect(pods.List(ctx, metav1.ListOptions{})).To(HaveField("Items", BeEmpty()))
		})

		It("says what it cannot do", func() {
			pods := clients.Kubernetes.CoreV1().Pods("default")
			Expect(errorOf(pods.Watch(ctx, metav1.ListOptions{}))).To(MatchError(ContainSubstring("use Connection.Watch")))
			Expect(clients.Kubernetes.Discovery().ServerResourcesForGroupVersion("apps/v1")).To(HaveField("APIResources", ContainElement(HaveField("Kind", "DaemonSet"))))
		})
	})

	Describe("has a dynamic client and a mapper that", func() {
		It("follow the cluster's definitions", func() {
			widget := schema.GroupKind{Group: "example.com", Kind: "Widget"}
			Expect(clients.Mapper.RESTMapping(widget)).Error().To(MatchError(meta.IsNoMatchError, "IsNoMatchError"))
			Expect(clients.Dynamic.Resource(definitions).Create(ctx, fromYAML(widgetDefinition), metav1.CreateOptions{})).Error().To(Succeed())
			stored, err := clients.Mapper.RESTMapping(widget)
			Expect(err).NotTo(HaveOccurred())
			Expect(stored.Resource.String()).To(Equal("example.com/v1, Resource=widgets"))
			Expect(clients.Mapper.KindFor(schema.GroupVersionResource{Resource: "widgets"})).To(Equal(stored.GroupVersionKind))

			older := clients.Dynamic.Resource(stored.Resource.GroupResource().WithVersion("v1beta1"))
			Expect(older.Create(ctx, fromYAML("{apiVersion: example.com/v1beta1, kind: Widget, metadata: {name: a}}"), metav1.CreateOptions{})).To(
				HaveField("GetAPIVersion()", "example.com/v1beta1"))
			Expect(clients.Dynamic.Resource(stored.Resource).List(ctx, metav1.ListOptions{})).To(
				HaveField("Items", ConsistOf(HaveField("Object", HaveKeyWithValue("apiVersion", "example.com/v1")))))
		})

		It("share a definition's schema, and nothing else", func() {
			schemaOf := func(crd kube.Object) uintptr {
				return reflect.ValueOf(objects.Map(objects.Maps(objects.Content(crd), "spec", "versions")[0], "schema", "openAPIV3Schema")).Pointer()
			}
			sent := fromYAML(widgetDefinition)
			Expect(clients.Dynamic.Resource(definitions).Create(ctx, sent, metav1.CreateOptions{})).Error().To(Succeed())
			patched, err := clients.Dynamic.Resource(definitions).Patch(ctx, sent.GetName(), types.MergePatchType, []byte(`{"metadata":{"labels":{"a":"b"}}}`), metav1.PatchOptions{})
			Expect(err).NotTo(HaveOccurred())
			Expect(schemaOf(patched)).To(Equal(schemaOf(sent)))
			Expect(sent).To(Equal(fromYAML(widgetDefinition)))
			clear(objects.Map(patched.Object, "spec"))
			Expect(schemaOf(c.View().Get(kube.CRDs, "", sent.GetName()))).To(Equal(schemaOf(sent)))
		})
	})

	It("has a controller-runtime client", func() {
		runtime, err := clients.Client(nil)
		Expect(err).NotTo(HaveOccurred())
		pod, list := webPod("a", "n1"), &corev1.PodList{}
		Expect(runtime.Create(ctx, pod)).To(Succeed())
		Expect(runtime.Create(ctx, webPod("a", ""))).To(MatchError(apierrors.IsAlreadyExists, "IsAlreadyExists"))
		before := pod.DeepCopy()
		pod.Labels["tier"] = "front"
		Expect(runtime.Patch(ctx, pod, client.StrategicMergeFrom(before))).To(Succeed())
		pod.Status.Phase = corev1.PodRunning
		Expect(runtime.Status().Update(ctx, pod)).To(Succeed())
		Expect(runtime.List(ctx, list, client.MatchingLabels{"tier": "front"}, client.MatchingFields{"status.phase": "Running"})).To(Succeed())
		Expect(list.Items).To(HaveLen(1))

		budget := &policyv1.PodDisruptionBudget{ObjectMeta: webPod("guard", "").ObjectMeta, Spec: policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}}}
		Expect(runtime.Create(ctx, budget)).To(Succeed())
		Expect(runtime.SubResource("eviction").Create(ctx, pod, &policyv1.Eviction{})).To(MatchError(apierrors.IsTooManyRequests, "IsTooManyRequests"))
		Expect(runtime.Delete(ctx, budget)).To(Succeed())
		Expect(runtime.SubResource("eviction").Create(ctx, pod, &policyv1.Eviction{})).To(Succeed())
		Expect(runtime.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace("default"), client.GracePeriodSeconds(0))).To(Succeed())
		Expect(runtime.Get(ctx, client.ObjectKeyFromObject(pod), pod)).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
		Expect(runtime.Get(ctx, client.ObjectKey{Name: "default"}, &corev1.Namespace{})).To(Succeed())
	})
})
