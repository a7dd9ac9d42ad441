// Command bench times a built upsim as a user runs it, and prints a table.
//
//	bench UPSIM CORPUS [ROW...]
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

var rowNames = []string{"replays", "fuzz", "release", "envtest", "500", "5000"}

type bench struct {
	upsim, corpus, scratch string
	// smallDrain is zero until its row has been measured.
	smallDrain time.Duration
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatalf("usage: bench UPSIM CORPUS [%s]...", strings.Join(rowNames, "|"))
	}
	scratch, err := os.MkdirTemp("", "upsim-bench")
	if err != nil {
		log.Fatal(err)
	}
	b := &bench{upsim: os.Args[1], corpus: os.Args[2], scratch: scratch}
	if err := errors.Join(b.table(os.Args[3:]), os.RemoveAll(scratch)); err != nil {
		log.Fatal(err)
	}
}

// table goes on past a row that fails, since the others take minutes.
func (b *bench) table(only []string) error {
	rows := map[string]func() error{
		"replays": b.replays, "fuzz": b.fuzz, "release": b.release, "envtest": b.envtest, "500": b.drain500, "5000": b.drain5000,
	}
	for _, name := range only {
		if rows[name] == nil {
			return fmt.Errorf("there is no row %q; there are: %s", name, strings.Join(rowNames, ", "))
		}
	}
	fmt.Println("| Work | Target | Measured |\n|---|---|---|")
	var errs []error
	for _, name := range rowNames {
		if len(only) > 0 && !slices.Contains(only, name) {
			continue
		}
		if err := rows[name](); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
	}
	return errors.Join(errs...)
}

func row(work, target, format string, values ...any) {
	fmt.Printf("| %s | %s | %s |\n", work, target, fmt.Sprintf(format, values...))
}

// cost is what one process took.
type cost struct {
	wall time.Duration
	mib  int64
}

// run fails unless upsim exits 0, so that no figure comes from a run that went wrong.
func (b *bench) run(cores int, arguments ...string) (cost, error) {
	command := exec.Command(b.upsim, arguments...)
	command.Env = append(os.Environ(), "GOMAXPROCS="+strconv.Itoa(cores))
	start := time.Now()
	if output, err := command.CombinedOutput(); err != nil {
		return cost{}, fmt.Errorf("%w\n%s", err, output)
	}
	peak := command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak <<= 10
	}
	return cost{time.Since(start), peak >> 20}, nil
}

// median is the middle one of three runs.
func (b *bench) median(cores int, arguments ...string) (cost, error) {
	costs := make([]cost, 3)
	for i := range costs {
		var err error
		if costs[i], err = b.run(cores, arguments...); err != nil {
			return cost{}, err
		}
	}
	slices.SortFunc(costs, func(a, b cost) int { return int(a.wall - b.wall) })
	return costs[1], nil
}

// furtherSeed is what each seed after the first adds.
func (b *bench) furtherSeed(cores, further int, arguments ...string) (time.Duration, error) {
	one, err := b.median(cores, arguments...)
	if err != nil {
		return 0, err
	}
	many, err := b.median(cores, append(arguments, "--seeds", strconv.Itoa(further+1))...)
	return (many.wall - one.wall) / time.Duration(further), err
}

func (b *bench) replays() error {
	for _, name := range []string{"duplicate-named-port", "statefulset-revision-churn", "overrides-block-update", "prometheus-outage", "unknown-error-status"} {
		each, err := b.furtherSeed(1, 100, "run", name, "--variant", "fixed")
		if err != nil {
			return err
		}
		row("`"+name+"`, `fixed`, on one core", "10 ms", "%.1f ms", each.Seconds()*1000)
	}
	return nil
}

func (b *bench) fuzz() error {
	const runs = 2000
	var rates [2]float64
	for i := range rates {
		workers := strconv.Itoa(i + 1)
		took, err := b.run(2, "fuzz", "--runs", strconv.Itoa(runs), "--workers", workers, "--out", filepath.Join(b.scratch, "fuzz"+workers))
		if err != nil {
			return err
		}
		rates[i] = runs / took.wall.Seconds()
	}
	row("Generated scenarios, one worker", "50 a second", "%.0f a second", rates[0])
	row("Generated scenarios, two workers", "1.8 times that", "%.0f a second, %.2f times", rates[1], rates[1]/rates[0])
	return nil
}

func (b *bench) update() []string {
	return []string{"run", "--from", filepath.Join(b.corpus, "releases/4.19"), "--to", filepath.Join(b.corpus, "releases/4.20")}
}

func (b *bench) release() error {
	whole, err := b.median(2, b.update()...)
	if err != nil {
		return err
	}
	row("4.19 to 4.20, whole process", "2 s, 500 MiB", "%.2f s, %d MiB", whole.wall.Seconds(), whole.mib)
	each, err := b.furtherSeed(1, 10, b.update()...)
	if err != nil {
		return err
	}
	row("Each further seed of it, on one core", "0.25 s", "%.3f s", each.Seconds())
	return nil
}

func (b *bench) envtest() error {
	each, err := b.furtherSeed(1, 10, b.update()...)
	if err != nil {
		return err
	}
	// The first use of envtest may install its programs, which is no part of the update.
	if _, err := b.run(2, "run", "overrides-block-update", "--variant", "fixed", "--backend", "envtest"); err != nil {
		return err
	}
	served, err := b.run(2, append(b.update(), "--backend", "envtest")...)
	if err != nil {
		return err
	}
	row("That further seed against the update on envtest", "100 times faster", "%.0f times (%.3f s against %.0f s)",
		served.wall.Seconds()/each.Seconds(), each.Seconds(), served.wall.Seconds())
	return nil
}

func (b *bench) drain(nodes int) (cost, error) {
	path := filepath.Join(b.scratch, fmt.Sprintf("cluster-%d.json", nodes))
	if err := writeCluster(path, nodes); err != nil {
		return cost{}, err
	}
	return b.run(2, "run", "--cluster", path, "--max-unavailable", "10%")
}

func (b *bench) drain500() error {
	took, err := b.drain(500)
	if err != nil {
		return err
	}
	b.smallDrain = took.wall
	row("Draining 500 nodes with 15,000 pods, from a dump", "10 s", "%.1f s, %d MiB", took.wall.Seconds(), took.mib)
	return nil
}

func (b *bench) drain5000() error {
	// Its target is a multiple of the smaller drain.
	if b.smallDrain == 0 {
		if err := b.drain500(); err != nil {
			return err
		}
	}
	took, err := b.drain(5000)
	if err != nil {
		return err
	}
	row("Draining 5,000 nodes with 150,000 pods, likewise", "20 times the row above, 4 GiB", "%.1f times (%.0f s), %.2f GiB",
		took.wall.Seconds()/b.smallDrain.Seconds(), took.wall.Seconds(), float64(took.mib)/1024)
	return nil
}
