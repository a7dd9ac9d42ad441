package scenarios_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/upsim/upsim/scenarios"
)

// FuzzParse checks that no input panics, and that what is accepted can be saved
// and read again.
func FuzzParse(f *testing.F) {
	for _, data := range libraryFiles(f) {
		f.Add(data)
	}
	f.Fuzz(checkParse)
}

// TestMangledFiles does a little of that in every run, with damage that mostly
// leaves the YAML whole.
func TestMangledFiles(t *testing.T) {
	word := regexp.MustCompile(`\{[^{}\n]*\}|\[[^][\n]*\]|[\w./$*-]+`)
	junk := []string{"", "null", "[]", "{}", "[null]", "[[]]", "yes", "-1", "1e400", "4.10", `""`, "<<", "*x", "!!binary x", "!!int x", "{[]: 1}", ".nan", "99999999999999999999"}
	random := rand.New(rand.NewPCG(1, 2))
	for _, data := range libraryFiles(t) {
		words := word.FindAllIndex(data, -1)
		for range 10 * *replaySeeds {
			at, other := words[random.IntN(len(words))], words[random.IntN(len(words))]
			with := data[other[0]:other[1]]
			if random.IntN(3) > 0 {
				with = []byte(junk[random.IntN(len(junk))])
			}
			checkParse(t, slices.Concat(data[:at[0]], with, data[at[1]:]))
		}
	}
}

func libraryFiles(t testing.TB) (contents [][]byte) {
	files, _ := filepath.Glob("library/*.yaml")
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		contents = append(contents, data)
	}
	return contents
}

func checkParse(t *testing.T, data []byte) {
	scenario, err := scenarios.Parse("s.yaml", data)
	if err != nil {
		if !strings.HasPrefix(err.Error(), "s.yaml") {
			t.Fatalf("the error does not name the file: %v", err)
		}
		return
	}
	saved, err := scenario.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	again, err := scenarios.Parse("s.yaml", saved)
	if err != nil {
		t.Fatalf("%v, in:\n%s", err, saved)
	}
	// Saving makes these absolute.
	paths := cmp.Options{
		cmpopts.IgnoreFields(scenarios.Release{}, "Path"), cmpopts.IgnoreFields(scenarios.Cluster{}, "Snapshot"),
		cmpopts.IgnoreFields(scenarios.Step{}, "Install", "Update"),
	}
	if diff := scenarioDiff(scenario, again, cmpopts.EquateEmpty(), paths); diff != "" {
		t.Fatalf("it reads back otherwise:\n%s", diff)
	}
}
