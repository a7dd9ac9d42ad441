package campaign

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"
)

var (
	defaultLimits = limits{time: time.Minute, memory: 1 << 30}
	// trialLimits leave room for the largest of clusters.
	trialLimits = limits{time: time.Hour, memory: 64 << 30}
)

// crew is the workers. Each takes a job, and delivers its outcome before it takes another.
type crew struct {
	jobs     chan job
	outcomes chan outcome
	stop     context.CancelFunc
	working  sync.WaitGroup
}

type outcome struct {
	job
	answer
	took time.Duration
}

// hire has the first worker try the user's input, and only then starts the others.
func hire(ctx context.Context, subject *subject, options Options) (*crew, error) {
	c := &crew{jobs: make(chan job, options.Workers), outcomes: make(chan outcome, options.Workers)}
	ctx, c.stop = context.WithCancel(ctx)
	hire := c.hireChildren
	if options.WorkerArgs == nil {
		hire = c.hireGoroutines
	}
	if err := hire(ctx, subject, options); err != nil {
		err = cmp.Or(ctx.Err(), err)
		c.stop()
		return nil, err
	}
	return c, nil
}

func (c *crew) hireGoroutines(ctx context.Context, subject *subject, options Options) error {
	b := newBench(subject, options.Run)
	if trial := b.do(job{Kind: trialJob}); trial.Fatal != "" {
		return errors.New(trial.Fatal)
	}
	for range options.Workers {
		c.working.Go(func() { c.serve(ctx, b.do) })
	}
	return nil
}

func (c *crew) hireChildren(ctx context.Context, subject *subject, options Options) error {
	program, err := thisProgram()
	if err != nil {
		return err
	}
	newChild := func(most limits) *child {
		most = limits{cmp.Or(options.TimeLimit, most.time), cmp.Or(options.MemoryLimit, most.memory)}
		return &child{program: program, args: options.WorkerArgs, recipe: subject.recipe, limits: most}
	}
	first, started := newChild(trialLimits), time.Now()
	if trial := first.do(ctx, job{Kind: trialJob}); trial.Fatal != "" {
		first.close()
		return errors.New(trial.Fatal)
	}
	most := limits{max(defaultLimits.time, 20*time.Since(started)), max(defaultLimits.memory, 4*first.memory)}
	for i := range options.Workers {
		worker := newChild(most)
		if i == 0 {
			// It has read the input already.
			first.limits, worker = worker.limits, first
		}
		c.working.Go(func() {
			defer worker.close()
			c.serve(ctx, func(j job) answer { return worker.do(ctx, j) })
		})
	}
	return nil
}

func (c *crew) serve(ctx context.Context, do func(job) answer) {
	for j := range c.jobs {
		started := time.Now()
		a := do(j)
		// A worker that is being stopped dies through no fault of its job.
		if ctx.Err() != nil {
			return
		}
		c.outcomes <- outcome{j, a, time.Since(started)}
	}
}

// dismiss returns once every worker has ended.
func (c *crew) dismiss() {
	c.stop()
	close(c.jobs)
	c.working.Wait()
}
