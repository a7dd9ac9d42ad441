package campaign

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/upsim/upsim/internal/build"
	"github.com/upsim/upsim/scenarios"
)

// defaultHome holds the campaigns that are given no folder.
const defaultHome = "upsim-campaigns"

// Options says what a campaign runs, and for how long. The zero value runs
// generated scenarios on every core until the context ends.
type Options struct {
	// Scenario is kept, and run with other timings and faults. If it is nil, whole
	// scenarios are generated.
	Scenario *scenarios.Scenario
	// Run applies to every run, but for its Seed and Strict. Its hooks and
	// invariants are called from several goroutines. With WorkerArgs, those given
	// to [Work] take their place, and both must have the same Controllers.
	Run scenarios.Options
	// Seed decides the scenario of each run. The default is 1.
	Seed uint64
	// Shard is the share of the runs to do. The default is all.
	Shard Shard
	// Folder is where the campaign is saved, and resumed from. By default each
	// campaign has one of its own under upsim-campaigns in the working directory.
	Folder string

	// Runs ends the search after that many, in all shards together.
	Runs int
	// For ends it after that long, counting the time before it was resumed.
	// Shrinking may take longer.
	For time.Duration
	// First ends it at the first finding.
	First bool

	// Workers is how many runs go on at once. The default is one for each core.
	Workers int
	// WorkerArgs, if set, makes each worker a child process: this same program,
	// which must call [Work] when it is started with these arguments.
	WorkerArgs []string
	// TimeLimit and MemoryLimit, in bytes, are what one run may take in a child
	// process. They default to a minute and 1 GiB or, if that is more, to 20 times
	// the time and 4 times the memory that the unvaried Scenario takes.
	TimeLimit   time.Duration
	MemoryLimit uint64

	// Progress is called when the search starts or resumes, and about every second
	// until shrinking has ended. It must not change or keep the summary.
	Progress func(*Summary)
}

// Run starts a campaign, or resumes the one in its folder. That must be of the
// same build, input, defects, seed and shard; the limits may have been raised.
//
// If the context ends first, Run saves what is done and returns the summary with
// the context's error. Any other error means bad input or a failure to save.
func Run(ctx context.Context, options Options) (*Summary, error) {
	options.Seed, options.Shard = cmp.Or(options.Seed, 1), cmp.Or(options.Shard, Shard{Count: 1})
	options.Workers = cmp.Or(options.Workers, runtime.GOMAXPROCS(0))
	if options.Runs < 0 || options.For < 0 || options.Workers < 0 || options.TimeLimit < 0 {
		return nil, errors.New("a campaign's runs, times and workers cannot be negative")
	}
	if err := options.Shard.check(); err != nil {
		return nil, err
	}
	subject, fresh, err := options.identify()
	if err != nil {
		return nil, err
	}
	crew, err := hire(ctx, subject, options)
	if err != nil {
		return nil, err
	}
	defer crew.dismiss()

	folder, err := openFolder(cmp.Or(options.Folder, filepath.Join(defaultHome, fresh.identity())))
	if err != nil {
		return nil, err
	}
	defer folder.close()
	summary, err := folder.resume(fresh)
	if err != nil {
		return nil, err
	}
	if options.Runs > 0 && summary.Runs > 0 && options.Shard.run(summary.Runs-1) > options.Runs {
		return nil, fmt.Errorf("the campaign in %s is already past run %d; choose another folder", folder.path, options.Runs)
	}
	s := &search{options: options, ledger: ledger{Summary: summary, subject: subject, folder: folder}, crew: crew}
	if err = s.run(ctx); err != nil && !errors.Is(err, ctx.Err()) {
		return nil, err
	}
	return summary, err
}

// identify works out what is run, and the summary from before any run.
func (o Options) identify() (*subject, *Summary, error) {
	program, err := thisProgram()
	if err != nil {
		return nil, nil, err
	}
	r := recipe{Seed: o.Seed, Defects: sortedSet(o.Run.Defects), Allow: sortedSet(o.Run.Allow)}
	summary := (&Summary{
		APIVersion: scenarios.APIVersion, Kind: summaryKind, Build: build.Version(), Executable: program.hash, Defects: r.Defects, Allow: r.Allow,
	}).emptied()
	summary.Parts = []Part{{Seed: o.Seed, Shard: o.Shard}}
	if o.Scenario != nil {
		if r.Base, err = o.baseFile(); err != nil {
			return nil, nil, err
		}
		folder, err := filepath.Abs(cmp.Or(o.Folder, defaultHome))
		if err != nil {
			return nil, nil, err
		}
		if summary.InputDigest, err = inputDigest(r.Base, folder); err != nil {
			return nil, nil, err
		}
		summary.Input = inputName(o.Scenario)
	} else if o.Run.Variant != "" {
		return nil, nil, errors.New("generated scenarios have no variants")
	}
	r.Guests = slices.DeleteFunc(slices.Clone(o.Run.Guests), func(guest scenarios.Guest) bool { return guest.Func != nil })
	if summary.Guests = r.Guests; len(r.Guests) > 0 {
		if summary.GuestDigest, err = guestDigest(r.Guests); err != nil {
			return nil, nil, err
		}
	}
	subject, err := newSubject(r, o.Run)
	return subject, summary, err
}

func (o Options) baseFile() ([]byte, error) {
	base := o.Scenario
	err := base.Validate()
	if err == nil && o.Run.Variant != "" {
		base, err = base.Resolve(o.Run.Variant)
	}
	if err != nil {
		return nil, err
	}
	return base.Marshal()
}

// identity is the same only for campaigns of which one can resume the other.
func (s *Summary) identity() string {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q %q %q %d %s", s.Executable, s.InputDigest+s.GuestDigest, s.Defects, s.Allow, s.Parts[0].Seed, s.Parts[0].Shard)
	return short(digest)
}
