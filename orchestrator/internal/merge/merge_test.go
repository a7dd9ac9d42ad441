package merge_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/internal/merge"
)

func configMap(metadata, value string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {" + metadata + "}, data: {k: " + value + "}}"
}

func crd(annotations, bundle string) string {
	return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.example.com, annotations: {` + annotations + `}},
		spec: {group: example.com, scope: Cluster, names: {kind: Thing, plural: things}, preserveUnknownFields: false,
		versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}],
		conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: a, name: b}, ` + bundle + `}}}}}`
}

func webhooks(annotations, bundle string) string {
	return `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {annotations: {` + annotations + `}},
		webhooks: [{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: a, name: b, port: 443}, ` + bundle + `},
		rules: [{apiGroups: [a], apiVersions: [v1], resources: [b], operations: [CREATE]}]}]}`
}

const injected = "service.beta.openshift.io/inject-cabundle: 'true'"

var _ = Describe("Apply", func() {
	var b *bench
	BeforeEach(func() { b = newBench() })

	It("explains a write by a few paths and no values", func() {
		b.apply(parse("{apiVersion: v1, kind: Secret, data: {a: YQ==}}"))
		b.apply(parse("{apiVersion: v1, kind: Secret, metadata: {labels: {l: m}}, data: {a: Yg==, b: Yg==, c: Yg==, d: Yg==, e: Yg==}}"))
		Expect(b.notes).To(HaveExactElements("it does not exist", "differs in data.a, data.b, data.c, data.d and 2 more"))
	})

	It("adds host ports in its second pass", func() {
		m := parse(workload("Deployment", "", "hostNetwork: true, containers: [{name: a, image: a, ports: [{name: p, containerPort: 80}]}]"))
		b.apply(m)
		Expect(b.apply(m).Changed).To(BeTrue())
		Expect(b.notes[1]).To(Equal("differs in spec.template.spec.containers[a].ports[p].hostPort"))
	})

	It("makes the ClusterVersion the controller of what has no other owner", func() {
		b.options.Owner = clusterVersion
		owners := func(metadata string) []metav1.OwnerReference {
			return b.apply(parse(configMap(metadata, "v"))).Live.(*corev1.ConfigMap).OwnerReferences
		}
		Expect(owners("name: a")).To(ConsistOf(HaveField("Controller", new(true))))
		Expect(owners("name: b, annotations: {release.openshift.io/create-only: 'true'}")).To(ConsistOf(*clusterVersion))
		Expect(owners("name: c, ownerReferences: [{apiVersion: v1, kind: Node, name: m, uid: '2'}]")).To(ConsistOf(HaveField("Kind", "Node")))
	})

	It("never updates a create-only object", func() {
		const createOnly = "annotations: {release.openshift.io/create-only: 'TRUE'}"
		Expect(b.changes(configMap(createOnly, "a"), configMap(createOnly, "b"))).To(BeEmpty())
	})

	It("injects the proxy into the named containers", func() {
		named := func(names string) string {
			return strings.Replace(workload("Deployment", "", "containers: [{name: a, image: a}, {name: b, image: b}]"),
				"spec:", "metadata: {annotations: {config.openshift.io/inject-proxy: "+names+"}}, spec:", 1)
		}
		m := b.settle(named("b"))
		b.options.Proxy = merge.Proxy{HTTP: "p", HTTPS: "q", NoProxy: "r"}
		containers := b.apply(m).Live.(*appsv1.Deployment).Spec.Template.Spec.Containers
		Expect(containers[0].Env).To(BeEmpty())
		Expect(containers[1].Env).To(Equal([]corev1.EnvVar{{Name: "HTTP_PROXY", Value: "p"}, {Name: "HTTPS_PROXY", Value: "q"}, {Name: "NO_PROXY", Value: "r"}}))
		Expect(b.try(parse(named("c")))).Error().To(MatchError(ContainSubstring(`container "c"`)))
	})

	DescribeTable("keeps a CA bundle only if it is injected", func(object func(annotations, bundle string) string) {
		Expect(b.changes(object(injected, "caBundle: YQ=="), object("", ""))).To(BeEmpty())
		Expect(b.notes).To(HaveLen(1), "every default is known")
		Expect(newBench().changes(object("", "caBundle: YQ=="), object("", ""))).To(ConsistOf(HaveSuffix("clientConfig.caBundle=")))
	}, Entry("CRD", crd), Entry("webhooks", webhooks))

	It("sends a change to an immutable field, and returns the refusal", func() {
		b.settle(rbac("RoleBinding", "roleRef: {kind: Role, name: a}"))
		Expect(b.try(parse(rbac("RoleBinding", "roleRef: {kind: Role, name: b}")))).Error().To(Satisfy(apierrors.IsInvalid))
	})

	It("returns the mapper's error for an unknown kind", func() {
		Expect(b.try(parse("{apiVersion: example.com/v1, kind: Thing}"))).Error().To(Satisfy(meta.IsNoMatchError))
	})

	It("does not take an outage for absence", func() {
		b.cluster.InjectAPIFault(cluster.APIFault{Effect: cluster.APIOutage})
		Expect(b.try(parse(configMap("", "a")))).Error().To(Satisfy(apierrors.IsServiceUnavailable))
		Expect(b.notes).To(BeEmpty())
	})

	It("leaves a claim its volume", func() {
		m := b.settle("{apiVersion: v1, kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")
		b.patch(kube.Patch, m.Key, "spec: {volumeName: v}")
		Expect(b.apply(m).Wrote).To(BeFalse())
	})

	DescribeTable("sends at most one write that changes nothing",
		func(text, status string) {
			m := parse(text)
			for range 4 {
				b.apply(m)
			}
			if status != "" {
				b.patch(kube.PatchStatus, m.Key, status)
				b.apply(m)
			}
			Expect(len(b.notes)).To(BeNumerically("<=", 2), "%v", b.notes)
		},
		Entry("node port", service("type: NodePort, ports: [{port: 1}]"), "status: {conditions: [{type: A, status: 'True', reason: R, message: m, lastTransitionTime: '2026-01-01T00:00:00Z'}]}"),
		Entry("stringData", "{apiVersion: v1, kind: Secret, stringData: {a: b}}", ""),
		Entry("generic defaults", workload("StatefulSet", "", oneContainer), "status: {observedGeneration: 1}"),
		Entry("Job counts", job(""), "status: {ready: 0}"),
		Entry("bare pod", "{apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: a, resources: {limits: {cpu: 0.5}}}]}}", "status: {phase: Running}"),
	)

	Context("after a write that changed nothing", func() {
		const nodePort = "type: NodePort, selector: {a: b}, ports: [{port: 1}]"

		It("still repairs the object", func() {
			m := b.settle(service(nodePort))
			b.patch(kube.Patch, m.Key, "spec: {selector: {a: c}}")
			Expect(b.apply(m).Changed).To(BeTrue())
			Expect(yaml.Marshal(b.live(m.Key))).To(ContainSubstring("a: b"))
		})

		It("repeats it if a seam says so", func() {
			b.options.Seams.Repeat = func(path string) bool { return strings.HasSuffix(path, ".nodePort") }
			m := parse(service(nodePort))
			b.apply(m)
			for range 3 {
				Expect(b.apply(m)).To(And(HaveField("Wrote", true), HaveField("Changed", false)))
			}
			Expect(b.notes[1:]).To(HaveEach("differs in spec.ports[1/TCP].nodePort"))
		})
	})
})

var _ = Describe("Delete", func() {
	It("reports an object as gone once its finalizers are", func() {
		b := newBench()
		m := b.settle(configMap("finalizers: [example.com/a]", "a"))
		deletes := 0
		b.cluster.Observe(func(exchange kube.Exchange) {
			if exchange.Verb == kube.Delete {
				deletes++
			}
		})
		for range 2 {
			Expect(merge.Delete(context.Background(), b.clients, m)).To(BeFalse())
		}
		Expect(deletes).To(Equal(1))
		b.patch(kube.Patch, m.Key, "metadata: {finalizers: null}")
		Expect(merge.Delete(context.Background(), b.clients, m)).To(BeTrue())
		Expect(merge.Delete(context.Background(), b.clients, b.settle(configMap("", "a")))).To(BeTrue())
	})
})
