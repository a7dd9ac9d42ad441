package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/spf13/pflag"
)

func TestPlanIsTheRealOperators(t *testing.T) {
	corpus := os.Getenv("UPSIM_CORPUS")
	if corpus == "" {
		t.Skip("UPSIM_CORPUS is not set")
	}
	type task struct {
		N                                  int
		File, Group, Kind, Namespace, Name string
		After                              []int
	}
	for version, count := range map[string]int{"4.19": 700, "4.20": 727} {
		t.Run(version, func(t *testing.T) {
			g := NewWithT(t)
			var out, warnings bytes.Buffer
			root := rootCommand()
			root.SetOut(&out)
			root.SetErr(&warnings)
			root.SetArgs([]string{"plan", "--to", filepath.Join(corpus, "releases", version), "-o", "json"})
			g.Expect(root.Execute()).To(Succeed())
			var plan struct {
				Kind  string
				Tasks []task
			}
			g.Expect(json.Unmarshal(out.Bytes(), &plan)).To(Succeed())
			g.Expect(plan.Kind).To(Equal("Plan"))
			g.Expect(plan.Tasks).To(HaveLen(count))

			lines, err := os.ReadFile(filepath.Join(corpus, "expected", "graph-"+version+".jsonl"))
			g.Expect(err).NotTo(HaveOccurred())
			expected := json.NewDecoder(bytes.NewReader(lines))
			for _, got := range plan.Tasks {
				var want task
				g.Expect(expected.Decode(&want)).To(Succeed())
				g.Expect(got).To(Equal(want))
			}
		})
	}
}

func TestEveryCommandHasExamplesAndIsInTheManual(t *testing.T) {
	g := NewWithT(t)
	page, err := os.ReadFile("../../docs/commands.md")
	g.Expect(err).NotTo(HaveOccurred())
	for _, command := range rootCommand().Commands() {
		if command.Hidden {
			continue
		}
		g.Expect(command.Example).To(ContainSubstring("upsim "+command.Name()), "examples of %s", command.Name())
		g.Expect(strings.Contains(string(page), "`upsim "+command.Name())).To(BeTrue(), "commands.md lacks %s", command.Name())
	}
	runCommand().Flags().VisitAll(func(flag *pflag.Flag) {
		g.Expect(strings.Contains(string(page), "`--"+flag.Name)).To(BeTrue(), "commands.md lacks --%s", flag.Name)
	})
}
