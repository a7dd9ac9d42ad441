package updaters_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
	. "github.com/upsim/upsim/scenarios/matchers"
	"github.com/upsim/upsim/scenarios/updaters"
)

func TestUpdaters(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Updaters")
}

// chartOf writes a chart with one template.
func chartOf(version, template string) string {
	folder := GinkgoT().TempDir()
	Expect(os.Mkdir(filepath.Join(folder, "templates"), 0o755)).To(Succeed())
	Expect(os.WriteFile(filepath.Join(folder, "Chart.yaml"), []byte("{apiVersion: v2, name: app, version: "+version+"}"), 0o644)).To(Succeed())
	Expect(os.WriteFile(filepath.Join(folder, "templates", "all.yaml"), []byte("---\n"+template), 0o644)).To(Succeed())
	return folder
}

func upgrade(old, next string, more ...scenarios.Step) *scenarios.Scenario {
	from, to := chartOf("1.0.0", old), chartOf("2.0.0", next)
	return &scenarios.Scenario{
		Cluster: scenarios.Cluster{Nodes: scenarios.LeaveNodes}, Updater: scenarios.Updater{Via: scenarios.ViaHelm},
		Releases: []scenarios.Release{{Path: from}, {Path: to}}, Steps: append([]scenarios.Step{{Install: from}, {Update: to}}, more...),
	}
}

func run(scenario *scenarios.Scenario) (*scenarios.Result, error) {
	return scenarios.Run(scenario, scenarios.Options{Updaters: updaters.All()})
}

func settingsIn(result *scenarios.Result, err error) map[string]string {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return kube.ConfigMaps.Get(cluster.ViewOf(result.Objects), "default", "settings").Data
}

func settings(data string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: { " + data + " }}\n---\n"
}

func web(pod, container string) string {
	return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: c, ` + container + `}], ` + pod + "}}}}\n---\n"
}

var _ = Describe("The library", func() {
	for _, scenario := range updaters.Library() {
		It("shows "+scenario.Name+" and its fix", func() {
			Expect(scenario.Resolve("as-reported")).To(HaveField("Expect.Violations", Not(BeEmpty())))
			Expect(scenario.Resolve("fixed")).To(HaveField("Expect.Violations", BeEmpty()))
			for _, variant := range scenario.VariantNames() {
				for seed := uint64(1); seed <= 3; seed++ {
					Expect(scenarios.Run(scenario, scenarios.Options{Variant: variant, Seed: seed, Updaters: updaters.All()})).To(Pass())
				}
			}
		})
	}

	It("says what a run lacks that was not given the updaters", func() {
		Expect(scenarios.Run(updaters.Library()[0], scenarios.Options{})).Error().To(MatchError(ContainSubstring("updaters.All()")))
	})
})

var _ = Describe("Helm", func() {
	const mounts = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"
	claim := func(annotations string) string {
		return "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, annotations: {" + annotations +
			"}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}\n---\n"
	}

	It("loses the data of a claim that it prunes, unless told to keep it", func() {
		Expect(run(upgrade(claim("")+web(mounts, ""), web("", "")))).To(Violate("keeps-data", "PersistentVolumeClaim/default/data"))
		Expect(run(upgrade(claim("helm.sh/resource-policy: keep")+web(mounts, ""), web("", "")))).To(And(Pass(), WarnOf("drift")))
	})

	It("breaks a pod by removing a key that it names", func() {
		user := web("", "env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: a}}}]")
		Expect(run(upgrade(settings("a: a")+user, settings("b: b")+user))).To(Violate("keeps-references", "Deployment/default/web"))
		Expect(run(upgrade(settings("a: a")+user, settings("a: b")+user))).To(Pass())
	})

	It("rolls back", func() {
		Expect(settingsIn(run(upgrade(settings("a: old"), settings("a: new"), scenarios.Step{Rollback: true})))).To(HaveKeyWithValue("a", "old"))
	})

	It("looks objects up, and has the cluster's capabilities", func() {
		scenario := upgrade(settings("a: old"), settings(`a: '{{ (lookup "v1" "ConfigMap" "default" "settings").data.a }} {{ .Capabilities.KubeVersion.Minor }} `+
			`{{ .Capabilities.APIVersions.Has "policy/v1beta1" }}'`))
		Expect(settingsIn(run(scenario))).To(HaveKeyWithValue("a", "old 34 false"))
		scenario.Cluster.Kubernetes = "1.24"
		Expect(settingsIn(run(scenario))).To(HaveKeyWithValue("a", "old 24 true"))
	})

	It("takes random and dated values from the seed", func() {
		scenario := upgrade(settings(""), settings(`a: '{{ randAlphaNum 9 }} {{ uuidv4 }} {{ now.UnixNano }} {{ (genCA "a" 1).Cert | sha1sum }} {{ keys (dict "a" 1 "b" 2 "c" 3 "d" 4) }}'`))
		first := settingsIn(run(scenario))
		Expect(settingsIn(run(scenario))).To(Equal(first))
		scenario.Seed = 2
		Expect(settingsIn(run(scenario))).NotTo(Equal(first))
	})

	It("lets a template reach nothing outside the simulation", func() {
		Expect(run(upgrade(settings(""), settings(`a: '{{ env "HOME" }}'`)))).Error().To(MatchError(ContainSubstring(`"env" not defined`)))
		Expect(settingsIn(run(upgrade(settings(""), settings(`a: 'x{{ getHostByName "localhost" }}'`))))).To(HaveKeyWithValue("a", "x"))
	})

	It("gives up at its timeout, and says that a longer one would do", func() {
		scenario := upgrade(web("", ""), web("", "readinessProbe: {tcpSocket: {port: 80}, initialDelaySeconds: 400}"))
		Expect(run(scenario)).To(And(HaveOutcome(invariant.Stuck), HaveField("Violations", ConsistOf(HaveField("Advice", ContainSubstring("--timeout"))))))
		scenario.Updater.Timeout = scenarios.Duration(9 * time.Minute)
		Expect(run(scenario)).To(Pass())
	})

	It("does not take over the release's namespace, unless the first chart had it", func() {
		const namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n---\n"
		late, early := upgrade(web("", ""), namespace+web("", "")), upgrade(namespace+web("", ""), namespace+web("", ""))
		late.Updater.Namespace, early.Updater.Namespace = "shop", "shop"
		Expect(run(late)).To(HaveField("Violations", ConsistOf(HaveField("Message", ContainSubstring("invalid ownership metadata")))))
		Expect(run(early)).To(Pass())
	})

	It("does not take over an object that is not its own", func() {
		scenario := upgrade(web("", ""), web("", "")+settings("a: a"))
		Expect(yaml.Unmarshal([]byte("[{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: default}}]"), &scenario.Cluster.Objects)).To(Succeed())
		Expect(run(scenario)).To(HaveField("Violations", ConsistOf(HaveField("Message", ContainSubstring("invalid ownership metadata")))))
	})
})
