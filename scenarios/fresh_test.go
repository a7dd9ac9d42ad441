package scenarios_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/scenarios"
	. "github.com/upsim/upsim/scenarios/matchers"
)

var _ = Describe("The comparison with a fresh install", func() {
	It("covers objects that must pass the release's own webhook", func() {
		result := runScenario(`
releases:
- version: 4.7.0
  files:
    0000_10_hooks_all.yaml:
    - {apiVersion: v1, kind: Namespace, metadata: {name: ops}}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: hooks, namespace: ops}
      spec:
        selector: {matchLabels: {app: hooks}}
        template: {metadata: {labels: {app: hooks}}, spec: {containers: [{name: hooks, image: "hooks:$VERSION"}]}}
    - {apiVersion: v1, kind: Service, metadata: {name: hooks, namespace: ops}, spec: {selector: {app: hooks}, ports: [{port: 443}]}}
    - apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      metadata: {name: hooks}
      webhooks:
      - name: config.hooks.example
        admissionReviewVersions: [v1]
        sideEffects: None
        clientConfig: {service: {namespace: ops, name: hooks}}
        rules: [{apiGroups: [""], apiVersions: [v1], operations: ["*"], resources: [configmaps]}]
    0000_20_config_all.yaml:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: config, namespace: ops}, data: {version: $VERSION}}
- {version: 4.8.0, base: 4.7.0}
steps: [{install: 4.7.0}, {update: 4.8.0}]`)
		Expect(result).To(Pass())
		Expect(result.Checked).To(HaveKeyWithValue("converges", 5))
	})

	It("is not shared between releases of one version that differ", func() {
		options := scenarios.Options{Cache: &scenarios.Cache{}}
		for _, mode := range []string{"a", "b"} {
			scenario, err := scenarios.Parse("scenario", []byte(`
apiVersion: upsim/v1
kind: Scenario
name: shared
releases:
- version: 4.7.0
  files:
    0000_10_dns_all.yaml:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: dns, namespace: default}, data: {mode: `+mode+`}}
- {version: 4.8.0, base: 4.7.0}
steps: [{install: 4.7.0}, {update: 4.8.0}]`))
			Expect(err).NotTo(HaveOccurred())
			Expect(scenarios.Run(scenario, options)).To(Pass())
		}
	})

	It("is not shared between folders of plain manifests that are given one version", func() {
		options := scenarios.Options{Cache: &scenarios.Cache{}}
		for _, mode := range []string{"a", "b"} {
			folder := GinkgoT().TempDir()
			Expect(os.WriteFile(filepath.Join(folder, "dns.yaml"),
				[]byte(`{apiVersion: v1, kind: ConfigMap, metadata: {name: dns, namespace: default}, data: {mode: `+mode+`}}`), 0o600)).To(Succeed())
			scenario, err := scenarios.Parse("scenario", []byte(`
apiVersion: upsim/v1
kind: Scenario
name: shared
releases: [{version: 1.0.0, path: `+folder+`}, {version: 1.1.0, path: `+folder+`}]
steps: [{install: 1.0.0}, {update: 1.1.0}]`))
			Expect(err).NotTo(HaveOccurred())
			Expect(scenarios.Run(scenario, options)).To(Pass())
		}
	})

	It("leaves a run inconclusive if only an update can apply the release", func() {
		// An update never sends a create-only object, so its bad port goes unnoticed.
		result := runScenario(`
releases:
- version: 4.7.0
  files:
    0000_10_dns_all.yaml:
    - {apiVersion: v1, kind: Service, metadata: {name: dns, namespace: default}, spec: {ports: [{port: 53}]}}
- version: 4.8.0
  files:
    0000_10_dns_all.yaml:
    - {apiVersion: v1, kind: Service, metadata: {name: dns, namespace: default, annotations: {release.openshift.io/create-only: "true"}}, spec: {ports: [{port: 99999}]}}
steps: [{install: 4.7.0}, {update: 4.8.0}]`)
		Expect(result.Verdict).To(Equal(scenarios.Inconclusive))
		Expect(result.Warnings).To(ContainElement(HaveField("Message", ContainSubstring("a fresh install of 4.8.0 fails"))))
	})
})
