package manifest_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/internal/manifest"
)

const (
	template   = "template: {metadata: {labels: {app: a}}}"
	openSchema = "schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}"
)

var conversions = []struct{ name, old, current string }{
	{
		"a Deployment gets its selector and the old strategy",
		"{apiVersion: extensions/v1beta1, kind: Deployment, metadata: {name: a}, spec: {rollbackTo: {}, " + template + "}}",
		"{apiVersion: apps/v1, kind: Deployment, metadata: {name: a, labels: {app: a}}, spec: {selector: {matchLabels: {app: a}}, " +
			"strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 1}}, " + template + "}}",
	}, {
		"a DaemonSet keeps its selector, and is not rolled",
		"{apiVersion: extensions/v1beta1, kind: DaemonSet, metadata: {name: a, labels: {}}, spec: {selector: {matchLabels: {b: c}}, " + template + "}}",
		"{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: a, labels: {}}, spec: {selector: {matchLabels: {b: c}}, updateStrategy: {type: OnDelete}, " + template + "}}",
	}, {
		"a budget's empty selector still matches nothing",
		"{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {minAvailable: 1, selector: {}}}",
		"{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {minAvailable: 1}}",
	}, {
		"a webhook still fails open",
		"{apiVersion: admissionregistration.k8s.io/v1beta1, kind: MutatingWebhookConfiguration, metadata: {name: a}, webhooks: [{name: w}]}",
		"{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: a}, webhooks: [{name: w, " +
			"failurePolicy: Ignore, matchPolicy: Exact, timeoutSeconds: 30, sideEffects: NoneOnDryRun, admissionReviewVersions: [v1beta1]}]}",
	}, {
		"a CRD gets versions and an open schema",
		"{apiVersion: apiextensions.k8s.io/v1beta1, kind: CustomResourceDefinition, metadata: {name: a}, spec: {group: x.k8s.io, version: v1, " +
			"validation: {}, subresources: {status: {}}, additionalPrinterColumns: [{name: c, JSONPath: .a}]}}",
		"{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a, annotations: {api-approved.kubernetes.io: unapproved}}, " +
			"spec: {group: x.k8s.io, scope: Namespaced, versions: [{name: v1, served: true, storage: true, subresources: {status: {}}, " +
			"additionalPrinterColumns: [{name: c, jsonPath: .a}], " + openSchema + "}]}}",
	}, {
		"an Ingress gets the new back ends",
		"{apiVersion: extensions/v1beta1, kind: Ingress, metadata: {name: a}, spec: {backend: {serviceName: s, servicePort: 80}, " +
			"rules: [{http: {paths: [{backend: {serviceName: s, servicePort: web}}]}}]}}",
		"{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a}, spec: {defaultBackend: {service: {name: s, port: {number: 80}}}, " +
			"rules: [{http: {paths: [{pathType: ImplementationSpecific, backend: {service: {name: s, port: {name: web}}}}]}}]}}",
	}, {
		"an autoscaler gets the new targets",
		"{apiVersion: autoscaling/v2beta1, kind: HorizontalPodAutoscaler, metadata: {name: a}, spec: {metrics: [{resource: {name: cpu, targetAverageUtilization: 50}}]}}",
		"{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a}, spec: {metrics: [{resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}]}}",
	}, {
		"a malformed object passes through",
		"{apiVersion: apps/v1beta1, kind: StatefulSet, metadata: {name: a}, spec: 1}",
		"{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: a}, spec: 1}",
	},
}

var _ = Describe("An old API version", func() {
	for _, conversion := range conversions {
		It("is converted: "+conversion.name, func() {
			current := one(conversion.current)
			Expect(one(conversion.old)).To(BeComparableTo(current))
			Expect(manifest.Convert(current)).To(BeIdenticalTo(current))
		})
	}
})

var _ = DescribeTable("An open CRD has the usual plural", func(kind, name string) {
	Expect(manifest.OpenCRD(schema.GroupVersionKind{Group: "a.b", Version: "v1", Kind: kind}, true).GetName()).To(Equal(name + ".a.b"))
},
	Entry(nil, "Proxy", "proxies"), Entry(nil, "Gateway", "gateways"), Entry(nil, "Prometheus", "prometheuses"),
	Entry(nil, "DNS", "dnses"), Entry(nil, "SecurityContextConstraints", "securitycontextconstraints"),
)
