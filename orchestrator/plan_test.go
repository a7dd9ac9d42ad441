package orchestrator_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/orchestrator"
	"github.com/upsim/upsim/orchestrator/payload"
)

var _ = DescribeTable("Plan gives the tasks that the real cluster-version operator does", func(version string) {
	corpus := os.Getenv("UPSIM_CORPUS")
	if corpus == "" {
		Skip("UPSIM_CORPUS is not set")
	}
	release, err := payload.Load(filepath.Join(corpus, "releases", version), payload.Options{})
	Expect(err).NotTo(HaveOccurred())
	recorded, err := os.ReadFile(filepath.Join(corpus, "expected", "graph-"+version+".jsonl"))
	Expect(err).NotTo(HaveOccurred())
	lines := strings.Split(strings.TrimSpace(string(recorded)), "\n")
	tasks := orchestrator.Plan(release)
	Expect(tasks).To(HaveLen(len(lines)))
	for i, task := range tasks {
		Expect(json.Marshal(task)).To(MatchJSON(lines[i]))
	}
}, Entry(nil, "4.19"), Entry(nil, "4.20"))
