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

// crew is the workers. Each takes a batch of jobs, and delivers their outcomes one by
// one before it takes another.
type crew struct {
	batches  chan []job
	outcomes chan outcome
	stop     context.CancelFunc
	working  sync.WaitGroup
}

type outcome struct {
	job
	answer
	took time.Duration
	// last is set if the worker is now idle.
	last bool
}

// hire has the first worker try the user's input, and only then starts the others.
func hire(ctx context.Context, subject *subject, options Options) (*crew, error) {
	c := &crew{batches: make(chan []job, options.Workers), outcomes: make(chan outcome, options.Workers*largestBatch)}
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
		c.working.Go(func() {
			c.serve(ctx, func(jobs []job) answer { return b.do(jobs[0]) })
		})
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
	if trial := first.answerFirst(ctx, []job{{Kind: trialJob}}); trial.Fatal != "" {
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
			c.serve(ctx, func(jobs []job) answer { return worker.answerFirst(ctx, jobs) })
		})
	}
	return nil
}

func (c *crew) serve(ctx context.Context, answerFirst func([]job) answer) {
	for batch := range c.batches {
		for i, j := range batch {
			started := time.Now()
			a := answerFirst(batch[i:])
			// A worker that is being stopped dies through no fault of its job.
			if ctx.Err() != nil {
				return
			}
			c.outcomes <- outcome{j, a, time.Since(started), i == len(batch)-1}
		}
	}
}

// dismiss returns once every worker has ended.
func (c *crew) dismiss() {
	c.stop()
	close(c.batches)
	c.working.Wait()
}
