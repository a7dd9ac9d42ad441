package conformance_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/internal/objects"
)

var _ = Describe("Over HTTP, we and a real server agree on", Ordered, ContinueOnFailure, func() {
	var (
		w     *twins
		in    scope
		cases int
	)
	BeforeAll(func() { w = newTwins(GinkgoTB()) })
	BeforeEach(func() {
		cases++
		in = scope(fmt.Sprint("case", cases))
		w.addNamespace(string(in), nil)
	})
	both := func(c call) reply {
		GinkgoHelper()
		c.path = strings.ReplaceAll(c.path, "SCOPE", string(in))
		answer, difference := w.compare(c, c)
		Expect(difference).To(BeEmpty())
		return answer
	}
	creation := func(text, query string) call {
		object := parse(strings.ReplaceAll(text, "SCOPE", string(in)))
		return call{method: http.MethodPost, path: pathOf(object) + "?fieldManager=test" + query, body: object.Object}
	}
	create := func(texts ...string) {
		GinkgoHelper()
		for _, text := range texts {
			Expect(both(creation(text, "")).Code).To(Equal(http.StatusCreated))
		}
	}
	// soon waits for the real server's caches. The call must change nothing.
	soon := func(c call, code int) {
		GinkgoHelper()
		c.path = strings.ReplaceAll(c.path, "SCOPE", string(in))
		Eventually(func() int { return w.real.send(c).Code }, "1m", "50ms").Should(Equal(code))
		Expect(both(c).Code).To(Equal(code))
	}
	patch := func(path, body string) call {
		return call{method: http.MethodPatch, path: path + "?fieldManager=test", contentType: string(types.MergePatchType), body: []byte(body)}
	}
	configMap := func(name, more string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: SCOPE, name: " + name + "}, " + more + "}"
	}
	pod := func(container string) call {
		return creation("{apiVersion: v1, kind: Pod, metadata: {namespace: SCOPE, name: p}, spec: {containers: [{name: c, image: i, "+container+"}]}}", "&dryRun=All")
	}
	const configMaps = "/api/v1/namespaces/SCOPE/configmaps"

	It("the resources of each group that both serve", func() {
		describe := func(s side, path string) (all []string) {
			for _, resource := range objects.Maps(s.send(call{path: path}).Body, "resources") {
				all = append(all, fmt.Sprint(resource["name"], resource["kind"], resource["namespaced"], resource["shortNames"]))
			}
			return all
		}
		paths := []string{"/api/v1"}
		for _, group := range objects.Maps(w.ours.send(call{path: "/apis"}).Body, "groups") {
			for _, version := range objects.Maps(group, "versions") {
				paths = append(paths, "/apis/"+objects.String(version, "groupVersion"))
			}
		}
		Expect(len(paths)).To(BeNumerically(">", 15))
		for _, path := range paths {
			Expect(describe(w.real, path)).To(ContainElements(describe(w.ours, path)), path)
		}
		Expect(both(call{path: "/apis/policy/v1beta1/poddisruptionbudgets"}).Code).To(Equal(http.StatusNotFound))
	})

	It("pages, which show one moment, and the deletion of a collection", func() {
		create(configMap("a", ""), configMap("b", ""), configMap("c", ""))
		first := call{path: strings.ReplaceAll(configMaps, "SCOPE", string(in)) + "?limit=2"}
		Expect(both(first).Body["items"]).To(HaveLen(2))
		next := func(s side) call {
			return call{path: first.path + "&continue=" + url.QueryEscape(objects.String(s.send(first).Body, "metadata", "continue"))}
		}
		ours, real := next(w.ours), next(w.real)
		create(configMap("d", ""))
		rest, difference := w.compare(ours, real)
		Expect(difference).To(BeEmpty())
		Expect(rest.Body["items"]).To(HaveLen(1))
		Expect(both(call{path: first.path + "&continue=nonsense"}).Code).To(Equal(http.StatusBadRequest))
		Expect(both(call{method: http.MethodDelete, path: configMaps + "?fieldSelector=metadata.name!%3Da"}).Body["items"]).To(HaveLen(3))
		Expect(both(call{path: configMaps}).Body["items"]).To(HaveLen(1))
	})

	It("replies that have only metadata", func() {
		create(configMap("a", "data: {key: value}"))
		const form = "application/json;g=meta.k8s.io;v=v1;as=PartialObjectMetadata"
		Expect(both(call{path: configMaps + "/a", accept: form}).Body).NotTo(HaveKey("data"))
		Expect(both(call{path: configMaps, accept: form + "List"}).Body["items"]).To(HaveLen(1))
	})

	It("the scale subresource", func() {
		create(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: SCOPE, name: web}, spec: {selector: {matchLabels: {a: b}},
			template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}}`)
		const web = "/apis/apps/v1/namespaces/SCOPE/deployments/web"
		scale := patch(web+"/scale", `{"spec":{"replicas":3}}`)
		scale.path = strings.Replace(scale.path, "=test", "=scaler", 1)
		Expect(both(scale).Code).To(Equal(http.StatusOK))
		Expect(both(patch(web+"/scale", `{"spec":{"replicas":-1}}`)).Code).To(Equal(http.StatusUnprocessableEntity))
		Expect(objects.At(both(call{path: web}).Body, "spec", "replicas")).To(BeEquivalentTo(3))
	})

	DescribeTable("the limits of size", func(field string, size, code int) {
		large := creation(configMap("a", ""), "")
		setAt(large.body, field+".key", strings.Repeat("x", size))
		Expect(both(large).Code).To(Equal(code))
	},
		Entry(nil, "metadata.annotations", 256<<10-len("key"), http.StatusCreated),
		Entry(nil, "metadata.annotations", 256<<10, http.StatusUnprocessableEntity),
		Entry(nil, "data", 1<<20, http.StatusCreated),
		Entry(nil, "data", 1<<20+1, http.StatusUnprocessableEntity),
		Entry(nil, "data", 3<<20, http.StatusRequestEntityTooLarge),
	)

	It("CEL rules, and that an update may keep a value which a new schema forbids", func() {
		const definition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gauges.example.com}, spec: {
			group: example.com, scope: Namespaced, names: {plural: gauges, kind: Gauge}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {
			type: object, properties: {spec: {type: object, x-kubernetes-validations: [{rule: self.low <= self.high}], properties: {
			low: {type: integer, default: 1}, high: {type: integer}, unit: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}}}}}}}]}}`
		w.define(GinkgoTB(), parse(definition))
		gauge := func(name, spec string) string {
			return "{apiVersion: example.com/v1, kind: Gauge, metadata: {namespace: SCOPE, name: " + name + "}, spec: " + spec + "}"
		}
		create(gauge("a", "{high: 50, unit: m, unknown: 1}"))
		Expect(both(creation(gauge("b", "{high: 0}"), "")).Code).To(Equal(http.StatusUnprocessableEntity))
		const stored = "/apis/example.com/v1/namespaces/SCOPE/gauges/a"
		Expect(both(patch(stored, `{"spec":{"unit":"s"}}`)).Code).To(Equal(http.StatusUnprocessableEntity))

		tighten := call{
			method: http.MethodPatch, path: "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/gauges.example.com", contentType: string(types.JSONPatchType),
			body: []byte(`[{"op":"add","path":"/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/high/maximum","value":10}]`),
		}
		Expect([]int{w.ours.send(tighten).Code, w.real.send(tighten).Code}).To(HaveEach(http.StatusOK))
		soon(creation(gauge("c", "{high: 50}"), "&dryRun=All"), http.StatusUnprocessableEntity)
		Expect(both(patch(stored, `{"spec":{"low":2}}`)).Code).To(Equal(http.StatusOK))
		Expect(both(patch(stored, `{"spec":{"high":40}}`)).Code).To(Equal(http.StatusUnprocessableEntity))
	})

	It("limit ranges", func() {
		create("{apiVersion: v1, kind: LimitRange, metadata: {namespace: SCOPE, name: l}, spec: {limits: [{type: Container, max: {cpu: 1}, defaultRequest: {cpu: 100m}}]}}")
		soon(pod("resources: {limits: {cpu: 2}}"), http.StatusForbidden)
		Expect(fmt.Sprint(both(pod("")).Body["spec"])).To(ContainSubstring("requests:map[cpu:100m]"))
	})

	It("quotas", func() {
		create("{apiVersion: v1, kind: ResourceQuota, metadata: {namespace: SCOPE, name: q}, spec: {hard: {requests.cpu: 1}}}")
		both(patch("/api/v1/namespaces/SCOPE/resourcequotas/q/status", `{"status":{"hard":{"requests.cpu":"1"},"used":{"requests.cpu":"600m"}}}`))
		soon(pod("resources: {requests: {cpu: 500m}}"), http.StatusForbidden)
		soon(pod("resources: {requests: {cpu: 400m}}"), http.StatusCreated)
		soon(pod(""), http.StatusForbidden)
	})

	It("Pod Security", func() {
		in += "-baseline"
		w.addNamespace(string(in), map[string]any{"pod-security.kubernetes.io/enforce": "baseline"})
		soon(pod("securityContext: {privileged: true}"), http.StatusForbidden)
		soon(pod(""), http.StatusCreated)
	})

	It("validating policies", func() {
		for _, text := range []string{
			`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: SCOPE}, spec: {
				matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]},
				validations: [{expression: "object.metadata.name != 'banned'", reason: Forbidden}]}}`,
			"{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: SCOPE}, spec: {policyName: SCOPE, validationActions: [Deny]}}",
		} {
			create(text)
		}
		soon(creation(configMap("banned", ""), "&dryRun=All"), http.StatusForbidden)
		create(configMap("fine", ""))
	})

	It("what a ServiceAccount's roles allow, and that it cannot grant itself more", func() {
		role := func(name, rules string) string {
			return "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {namespace: SCOPE, name: " + name + "}, rules: [" + rules + "]}"
		}
		create(configMap("a", ""), configMap("b", ""),
			role("r", `{apiGroups: [""], resources: [configmaps], resourceNames: [a], verbs: [get]}, {apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [create]}`),
			`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: SCOPE, name: r}, roleRef: {kind: Role, name: r},
				subjects: [{kind: ServiceAccount, name: default}]}`)
		account := string(in) + "/default"
		soon(call{path: configMaps + "/a", as: account}, http.StatusOK)
		soon(call{path: configMaps + "/b", as: account}, http.StatusForbidden)
		soon(call{path: configMaps, as: account}, http.StatusForbidden)
		soon(call{path: configMaps + "/a", as: "default/default"}, http.StatusForbidden)
		grant := creation(role("more", `{apiGroups: [""], resources: [secrets], verbs: [get]}`), "&dryRun=All")
		grant.as = account
		soon(grant, http.StatusForbidden)
	})
})
