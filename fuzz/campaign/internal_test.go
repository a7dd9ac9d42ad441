package campaign

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/onsi/gomega"
	"pgregory.net/rapid"
)

func TestHistoryStaysShort(t *testing.T) {
	g := gomega.NewWithT(t)
	const week = 7 * 24 * 3600
	var history []Sample
	for second := 0; second <= week; second += 15 {
		history = sampled(history, Sample{float64(second), 50 * second})
	}
	g.Expect(len(history)).To(gomega.And(gomega.BeNumerically(">", mostSamples/4), gomega.BeNumerically("<=", mostSamples)))
	g.Expect(history[len(history)-1]).To(gomega.Equal(Sample{week, 50 * week}))
	g.Expect(slices.IsSortedFunc(history, func(a, b Sample) int { return a.Runs - b.Runs })).To(gomega.BeTrue())
}

func TestPanicOfGeneratorIsNotHidden(t *testing.T) {
	drawn := 0
	_, err := example(rapid.Custom(func(t *rapid.T) bool {
		if drawn++; drawn == 1 {
			panic("broken")
		}
		return rapid.Bool().Draw(t, "")
	}), 1)
	gomega.NewWithT(t).Expect(err).To(gomega.MatchError("the generator panicked: broken"))
}

func FuzzParseShard(f *testing.F) {
	for _, text := range []string{"0/1", "2/3", "3/3", "-1/2", "0/0", "1", "1/2/3", "0/99999999999999999999"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		shard, err := ParseShard(text)
		if err != nil {
			return
		}
		if again, err := ParseShard(shard.String()); err != nil || again != shard || shard.run(0) < 1 || shard.run(0) > shard.Count {
			t.Fatalf("%q is read as %v, and that as %v: %v", text, shard, again, err)
		}
	})
}

// FuzzLoad checks that whatever is read as a campaign can be merged.
func FuzzLoad(f *testing.F) {
	f.Add(`{"apiVersion": "upsim/v1", "kind": "Campaign", "parts": [{"seed": 1, "shard": {"index": 1, "count": 3}}], "runs": 2, "coverage": {"preemption": 1},
"findings": [{"cause": "a", "count": 1, "file": "findings/a-2.yaml"}], "history": [{"seconds": 1, "runs": 2}]}`)
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(filepath.Join(folder, summaryFile), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		summary, err := Load(folder)
		if err != nil {
			return
		}
		if merged, err := Merge(summary); err == nil && merged.Runs != summary.Runs {
			t.Fatalf("%d runs became %d", summary.Runs, merged.Runs)
		}
	})
}
