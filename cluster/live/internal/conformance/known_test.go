package conformance_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/cluster/kube"
)

// docs/fidelity.md lists these. One that has been put right must leave both lists.
var _ = Describe("The memory back end is known to differ", Ordered, ContinueOnFailure, func() {
	const pod = `{apiVersion: v1, kind: Pod, metadata: {generateName: web-}, spec: {` + podSpec + `, %s}}`
	var judge *referee
	var s script
	BeforeAll(func() {
		judge = newReferee(GinkgoTB())
		s = script{newBare(GinkgoTB(), judge), "default"}
		s.send(201, kube.Create, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: rules.example.com},
			spec: {group: example.com, scope: Namespaced, names: {plural: rules, kind: Rule}, versions: [{name: v1, served: true, storage: true,
			schema: {openAPIV3Schema: {type: object, properties: {
				even: {type: integer, x-kubernetes-validations: [{rule: "self %% 2 == 0"}]}, day: {type: string, format: date}}}}}]}}`)
	})
	BeforeEach(func() { judge.differences = nil })
	AfterEach(func() { Expect(judge.differences).To(ConsistOf(ContainSubstring("memory: 0 "))) })

	It("in admitting any spec of a kind that the simulation does not act on", func() {
		s.send(422, kube.Create, `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: a}, spec: {policyTypes: [Sideways]}}`)
	})
	It("in not checking rarely used fields", func() {
		s.send(422, kube.Create, pod, `volumes: [{name: data, iscsi: {}}]`)
	})
	It("in keeping fields that the server's version has off or lacks", func() {
		s.send(201, kube.Create, pod, `hostnameOverride: web`)
	})
})
