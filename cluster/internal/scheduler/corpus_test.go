package scheduler_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/upsim/upsim/cluster/internal/nodekit/rig"
	"github.com/upsim/upsim/cluster/kube"
)

var _ = Describe("A drain that was recorded on a real cluster", func() {
	It("meets the same messages", func() {
		corpus := os.Getenv("UPSIM_CORPUS")
		if corpus == "" {
			Skip("UPSIM_CORPUS is not set")
		}
		records, err := filepath.Glob(filepath.Join(corpus, "drains", "*.json"))
		Expect(err).NotTo(HaveOccurred())
		Expect(records).NotTo(BeEmpty())
		for _, path := range records {
			var record struct {
				Outcome       string
				Unschedulable []string
			}
			var dump struct{ Items []*unstructured.Unstructured }
			read(path, &record)
			read(strings.TrimSuffix(path, ".json")+".yaml", &dump)
			r := rig.New(GinkgoT(), 1)
			for _, object := range dump.Items {
				r.Send(kube.Restore, object)
			}
			r.Run(time.Minute)

			Expect(drainWorkers(r)).To(Equal(record.Outcome == "Completed"), path)
			var got []string
			for _, event := range r.Events("FailedScheduling", "") {
				got = append(got, event.Note)
			}
			slices.Sort(got)
			Expect(slices.Compact(got)).To(HaveExactElements(record.Unschedulable), path)
		}
	})
})

func read(path string, into any) {
	GinkgoHelper()
	data, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	Expect(yaml.Unmarshal(data, into)).To(Succeed())
}

// drainWorkers reports whether each worker could be emptied in turn.
func drainWorkers(r *rig.Rig) bool {
	for _, node := range kube.Nodes.List(r.View(), "") {
		if _, worker := node.Labels["node-role.kubernetes.io/worker"]; !worker {
			continue
		}
		r.Cordon(node.Name, true)
		for round := 0; len(kube.PodsOn(r.View(), node.Name)) > 0; round++ {
			if round == 20 {
				return false
			}
			for _, pod := range kube.PodsOn(r.View(), node.Name) {
				// A refusal shows as a pod that stays.
				_, _ = r.Write(kube.Request{Verb: kube.Evict, Kind: kube.Pods.GroupKind, Namespace: pod.Namespace, Name: pod.Name})
			}
			r.Run(10 * time.Second)
		}
		r.Cordon(node.Name, false)
		r.Run(time.Minute)
	}
	return true
}
