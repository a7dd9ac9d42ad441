package main

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/upsim/upsim/reports"
	"github.com/upsim/upsim/scenarios"
)

// runAll uses every core, unless it prints events. Its error is that of the
// first job that has one.
func runAll(jobs []job, stderr io.Writer, verbose bool) ([]*scenarios.Result, error) {
	tuneHeap()
	workers, status := runtime.GOMAXPROCS(0), newStatusLine(stderr)
	if verbose {
		workers, status = 1, newStatusLine(io.Discard)
	}
	status.show("Running...")
	defer status.clear()

	done, errs := collector{runs: make([]*scenarios.Result, len(jobs)), status: status}, make([]error, len(jobs))
	var failed atomic.Bool
	var group errgroup.Group
	group.SetLimit(workers)
	for i := 0; i < len(jobs) && !failed.Load(); i++ {
		group.Go(func() error {
			errs[i] = guarded(func() error {
				options := jobs[i].options
				if verbose {
					fmt.Fprintln(stderr, "#", jobs[i].replay(nil))
					options.OnEvent = reports.EventPrinter(stderr)
				}
				run, err := scenarios.Run(jobs[i].scenario, options)
				if err == nil {
					run.Replay = jobs[i].replay(run)
					done.add(i, run)
				}
				return err
			})
			failed.CompareAndSwap(false, errs[i] != nil)
			return errs[i]
		})
	}
	if group.Wait() != nil {
		return nil, cmp.Or(errs...)
	}
	return done.runs, nil
}

// collector gathers runs, and drops what the reports will not need of them.
type collector struct {
	mutex  sync.Mutex
	runs   []*scenarios.Result
	status statusLine
	// The runs before next have been looked at, in order.
	next, count, failed int
	seen                map[[4]string]bool
}

func (c *collector) add(index int, run *scenarios.Result) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.runs[index] = run; len(c.runs) == 1 {
		return
	}
	run.Objects = nil
	for ; c.next < len(c.runs) && c.runs[c.next] != nil; c.next++ {
		if !c.hasNews(c.runs[c.next]) {
			c.runs[c.next].Trace = nil
		}
	}
	if c.count++; run.Verdict == scenarios.Failed {
		c.failed++
	}
	c.status.show(fmt.Sprintf("%d of %d runs, %d failed", c.count, len(c.runs), c.failed))
}

// hasNews reports whether a run is the first with one of its violations.
func (c *collector) hasNews(run *scenarios.Result) (news bool) {
	if c.seen == nil {
		c.seen = map[[4]string]bool{}
	}
	for _, finding := range run.Violations {
		key := [4]string{run.Scenario, run.Variant, finding.Invariant, finding.Subject}
		news, c.seen[key] = news || !c.seen[key], true
	}
	return news
}
