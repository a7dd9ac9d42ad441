package scenarios_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/scenarios"
)

var _ = Describe("What reports rely on", func() {
	outage := func(variant string, allow ...string) (*scenarios.Result, error) {
		scenario, err := scenarios.Builtin("prometheus-outage")
		Expect(err).NotTo(HaveOccurred())
		return scenarios.Run(scenario, scenarios.Options{Variant: variant, Defects: []string{"unprotected-prometheus"}, Allow: allow})
	}

	DescribeTable("an allowance is a glob", func(entry string, matches bool) {
		result, err := outage("fixed", entry)
		Expect(err).NotTo(HaveOccurred())
		if matches {
			Expect(result).To(And(HaveField("Verdict", scenarios.Passed), HaveField("UnusedAllow", BeEmpty())))
		} else {
			Expect(result).To(And(HaveField("Verdict", scenarios.Failed), HaveField("UnusedAllow", ConsistOf(entry))))
		}
	},
		Entry(nil, "available=StatefulSet/openshift-*/*", true),
		Entry(nil, "available=*prometheus-k?s", true),
		Entry(nil, "*=*/openshift-monitoring/*", true),
		Entry(nil, "avail*", true),
		Entry(nil, "available=Deployment/*", false),
		Entry(nil, "available=StatefulSet/openshift-monitoring/prometheus", false),
		Entry(nil, "available=[", false),
		Entry(nil, "conv*=*", false),
	)

	It("a glob that fits no invariant is refused", func() {
		Expect(outage("fixed", "abail*")).Error().To(MatchError(ContainSubstring(`cannot expect or allow "abail*"`)))
	})

	It("a result says what its variant changes", func() {
		result, err := outage("anti-affinity-alone")
		Expect(err).NotTo(HaveOccurred())
		Expect(result.About.Description).To(HavePrefix("Both Prometheus replicas"))
		Expect(result.About.Report).To(HaveSuffix("1933847"))
		Expect(result.About.Variant).To(HavePrefix("The pair is on two workers"))
		Expect(result.About.Changes).To(HaveExactElements("sets the cluster's maxUnavailable to 2",
			"removes PodDisruptionBudget/openshift-monitoring/prometheus-k8s", "takes steps of its own"))
	})

	It("a hang is not blamed on an operator that comes after a Job which was never reached", func() {
		scenario, err := scenarios.Parse("job.yaml", []byte(`{apiVersion: upsim/v1, kind: Scenario, defects: [no-uncordon], steps: [{update: 1.0.0}],
			releases: [{version: 1.0.0, files: {
				0000_20_machine-config_all.yaml: [{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: machine-config},
					status: &versions {versions: [{name: operator, version: $VERSION}]}}],
				0000_20_network_all.yaml: [
					{apiVersion: batch/v1, kind: Job, metadata: {name: migrate, namespace: default},
						spec: {template: {spec: {containers: [{name: task, image: task}], restartPolicy: Never}}}},
					{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: network}, status: *versions}]}}]}`))
		Expect(err).NotTo(HaveOccurred())
		result, err := scenarios.Run(scenario, scenarios.Options{})
		Expect(err).NotTo(HaveOccurred())
		Expect(result.Violations).To(And(Not(BeEmpty()), HaveEach(HaveField("Subject", HavePrefix("Node/")))))
	})
})
