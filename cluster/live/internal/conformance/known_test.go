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
	})
	BeforeEach(func() { judge.differences = nil })
	AfterEach(func() { Expect(judge.differences).To(ConsistOf(ContainSubstring("memory: 0 "))) })

	It("in admitting any spec of a kind that few releases hold", func() {
		s.send(422, kube.Create, `{apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: PriorityLevelConfiguration, metadata: {name: a}, spec: {}}`)
	})

	It("in not checking rarely used fields", func() {
		s.send(422, kube.Create, pod, `volumes: [{name: data, iscsi: {}}]`)
	})
	It("in keeping fields that the server's version has off or lacks", func() {
		s.send(201, kube.Create, pod, `hostnameOverride: web`)
	})
})
