// Command mutants draws mutants of the orchestrator, builds them into a copy of
// itself, and has that fuzz each. `make mutants` runs it in the repository's root.
package main

import (
	"encoding/gob"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/upsim/upsim/internal/mutant"
)

var (
	seed    = flag.Uint64("seed", 1, "decides the mutants and the scenarios")
	count   = flag.Int("count", 300, "how many mutants")
	runs    = flag.Int("runs", 2000, "how many scenarios for each")
	workers = flag.Int("workers", runtime.NumCPU(), "how many mutants at once")
	folder  = flag.String("folder", ".tools/mutants", "where the builds go")
	only    = flag.Int("hunt", -1, "in the mutated copy: the mutant to fuzz, or 0 for the references")
)

func main() {
	flag.Parse()
	run := score
	if *only >= 0 {
		run = work
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
}

// work is the mutated copy's part.
func work() error {
	first := int(*seed) * *runs
	file, err := os.OpenFile(filepath.Join(*folder, "references"), os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	defer file.Close()
	var all []reference
	if *only == 0 {
		if all, err = references(first, *runs); err != nil {
			return err
		}
		return gob.NewEncoder(file).Encode(all)
	}
	if err := gob.NewDecoder(file).Decode(&all); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(hunt(*only, first, all))
}

func copyFor(number int) *exec.Cmd {
	command := exec.Command(filepath.Join(*folder, "mutated"), append(slices.Clone(os.Args[1:]), "-hunt", strconv.Itoa(number))...)
	command.Env = append(os.Environ(), "GOMAXPROCS=1", "GOGC=600")
	return command
}

func loudly(command *exec.Cmd) error {
	command.Stdout, command.Stderr = os.Stderr, os.Stderr
	return command.Run()
}

func score() error {
	sites, err := pick("orchestrator", *seed, *count)
	if err := errors.Join(err, os.MkdirAll(*folder, 0o777)); err != nil {
		return err
	}
	overlay, err := writeOverlay(*folder, sites)
	if err != nil {
		return err
	}
	if err := loudly(exec.Command("go", "build", overlay, "-o", filepath.Join(*folder, "mutated"), "./cmd/upsim/internal/mutants")); err != nil {
		return err
	}
	if err := loudly(exec.Command("go", "test", overlay, "-vet=off", "-c", "-o", filepath.Join(*folder, "tests")+"/", "./orchestrator/...")); err != nil {
		return err
	}
	if err := loudly(copyFor(0)); err != nil {
		return err
	}
	verdicts := make([]string, len(sites))
	var group errgroup.Group
	group.SetLimit(*workers)
	for i, s := range sites {
		group.Go(func() error {
			var o outcome
			verdicts[i], o = judge(i+1, s)
			fmt.Fprintf(os.Stderr, "%d %s%s: %s\n", i+1, verdicts[i], o, s.description)
			return nil
		})
	}
	_ = group.Wait() // none fails
	report(sites, verdicts)
	return nil
}

const (
	found      = "found"
	leftOut    = "left out"
	unseen     = "changes requests, and no invariant sees it"
	notReached = "changes no request, but fails a unit test"
)

func judge(number int, s site) (verdict string, o outcome) {
	// A copy that dies has spun, eaten its memory or crashed outside a run.
	if output, err := copyFor(number).Output(); err != nil || json.Unmarshal(output, &o) != nil || o.Run > 0 {
		return found, o
	}
	if o.Changes {
		return unseen, o
	}
	// The tests of its own package, and of the whole orchestrator.
	for _, directory := range slices.Compact([]string{filepath.Dir(s.file), "orchestrator"}) {
		program, _ := filepath.Abs(filepath.Join(*folder, "tests", filepath.Base(directory)+".test")) // it fails only with no working folder
		test := exec.Command(program, "-test.timeout=1m", "-test.failfast")
		// rapid would save a mutant's failure in the source tree, and replay it in later tests.
		test.Dir, test.Env = directory, append(os.Environ(), fmt.Sprint(mutant.Variable, "=", number), "RAPID_NOFAILFILE=true")
		if _, failed := errors.AsType[*exec.ExitError](test.Run()); failed {
			return notReached, o
		}
	}
	return leftOut, o
}

func report(sites []site, verdicts []string) {
	by := map[string][]string{}
	for i, s := range sites {
		by[verdicts[i]] = append(by[verdicts[i]], s.description)
	}
	for _, verdict := range []string{unseen, notReached} {
		fmt.Printf("%d survivors, each of which %s:\n", len(by[verdict]), verdict)
		for _, description := range slices.Sorted(slices.Values(by[verdict])) {
			fmt.Println("  " + description)
		}
	}
	counted := len(sites) - len(by[leftOut])
	fmt.Printf("%d of %d mutants were found within %d runs: %.0f%%. Another %d change no request and fail no unit test.\n",
		len(by[found]), counted, *runs, 100*float64(len(by[found]))/float64(counted), len(by[leftOut]))
}
