// Command bench measures a built upsim as a user runs it, and prints a table. Given
// another build, it runs the two in turns and compares their CPU time.
//
//	bench [-against UPSIM] UPSIM CORPUS [ROW...]
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"
)

type bench struct {
	// builds has the upsim to measure, and perhaps one to compare it with.
	builds          []string
	corpus, scratch string
}

// work is one line of the table.
type work struct {
	name      string
	arguments []string
	// further, if set, makes the cost that of one more seed, out of so many.
	further int
	// once is for work that takes minutes. onlyNew is for what an older build cannot do.
	once, onlyNew bool
}

// cost is what one process took.
type cost struct {
	cpu time.Duration
	mib int64
}

func main() {
	log.SetFlags(0)
	against := flag.String("against", "", "another build of upsim")
	if flag.Parse(); flag.NArg() < 2 {
		log.Fatal("usage: bench [-against UPSIM] UPSIM CORPUS [ROW...]")
	}
	scratch, err := os.MkdirTemp("", "upsim-bench")
	if err != nil {
		log.Fatal(err)
	}
	b := &bench{builds: slices.DeleteFunc([]string{flag.Arg(0), *against}, func(build string) bool { return build == "" }), corpus: flag.Arg(1), scratch: scratch}
	if err := errors.Join(b.table(flag.Args()[2:]), os.RemoveAll(scratch)); err != nil {
		log.Fatal(err)
	}
}

// table goes on past a row that fails, since the others take minutes.
func (b *bench) table(names []string) (failures error) {
	if len(names) == 0 {
		names = rowNames
	}
	fmt.Println("| Work | CPU time | Memory | The other build | Its time over ours |\n|---|---|---|---|---|")
	for _, name := range names {
		if err := b.printRow(name); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", name, err))
		}
	}
	return failures
}

func (b *bench) printRow(name string) error {
	if prepare := map[string]func() (contest, error){"helm": b.helmContest, "guest": b.guestContest}[name]; prepare != nil {
		c, err := prepare()
		if err != nil {
			return err
		}
		return b.printContest(c)
	}
	all, err := b.row(name)
	for _, w := range all {
		if err == nil {
			err = b.print(w)
		}
	}
	return err
}

func (b *bench) print(w work) error {
	builds, rounds := b.builds, 3
	if w.onlyNew {
		builds = builds[:1]
	}
	if w.once {
		rounds = 1
	}
	costs := make([][]cost, len(builds))
	for range rounds {
		for i, build := range builds {
			took, err := b.measure(build, w)
			if err != nil {
				return err
			}
			costs[i] = append(costs[i], took)
		}
	}
	ours, other := median(costs[0]), " |"
	if len(builds) > 1 {
		theirs := median(costs[1])
		other = fmt.Sprintf("%.3g s, %d MiB | %.2f", theirs.cpu.Seconds(), theirs.mib, theirs.cpu.Seconds()/ours.cpu.Seconds())
	}
	fmt.Printf("| %s | %.3g s | %d MiB | %s |\n", w.name, ours.cpu.Seconds(), ours.mib, other)
	return nil
}

func median(costs []cost) cost {
	slices.SortFunc(costs, func(a, b cost) int { return int(a.cpu - b.cpu) })
	return costs[len(costs)/2]
}

func (b *bench) measure(build string, w work) (cost, error) {
	one, err := b.run(build, w.arguments)
	if err != nil || w.further == 0 {
		return one, err
	}
	many, err := b.run(build, append(slices.Clip(w.arguments), "--seeds", strconv.Itoa(w.further+1)))
	return cost{(many.cpu - one.cpu) / time.Duration(w.further), many.mib}, err
}

// run fails unless upsim exits 0, so that no figure comes from a run that went wrong.
func (b *bench) run(build string, arguments []string) (_ cost, err error) {
	command := exec.Command(build, arguments...)
	command.Env = append(os.Environ(), "GOMAXPROCS=1")
	// In a folder of its own, a campaign has nothing to resume.
	if command.Dir, err = os.MkdirTemp(b.scratch, ""); err != nil {
		return cost{}, err
	}
	if output, err := command.CombinedOutput(); err != nil {
		return cost{}, fmt.Errorf("%w\n%s", err, output)
	}
	state := command.ProcessState
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak <<= 10
	}
	return cost{state.UserTime() + state.SystemTime(), peak >> 20}, nil
}
