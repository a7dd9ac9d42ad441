package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/upsim/upsim/cluster/live"
	"github.com/upsim/upsim/internal/shell"
	"github.com/upsim/upsim/reports"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/updaters"
)

// windUp is how long an interrupted command has before it is killed.
const windUp = 5 * time.Second

// serveFlags say what is served, and how the run is reported.
type serveFlags struct {
	input        inputFlags
	options      scenarios.ServeOptions
	server       live.ServerOptions
	output       *choice
	dump, folder string
	verbose      bool
}

func serveCommand() *cobra.Command {
	var f serveFlags
	command := &cobra.Command{
		Use:   "serve [SCENARIO] [-- COMMAND [ARGUMENT...]]",
		Short: "Let another program update a simulated cluster",
		Long: `Start a real API server on loopback, with simulated nodes behind it, and check the invariants
while COMMAND updates the cluster. COMMAND gets KUBECONFIG, and its output goes to standard error.
With no COMMAND, the cluster is open until Ctrl-C.

The annotation ` + scenarios.RebootAnnotation + ` reboots a node. With --to, the update is asked for in the
ClusterVersion, and the program has to finish it.`,
		Example: `  upsim serve --cluster must-gather.tar.gz --speed 30 -- ./update-nodes.sh
  upsim serve --from releases/4.19 --to releases/4.20 --kubeconfig ./simulated.kubeconfig`,
		ValidArgsFunction: completeScenarioOrFile,
		RunE:              f.serve,
	}
	f.input.register(command)
	f.output = outputFlag(command, "text", "json", "junit", "markdown")
	flags := command.Flags()
	flags.Float64Var(&f.server.Speed, "speed", 1, "make reboots, pod starts and other simulated delays `N` times shorter")
	flags.BoolVar(&f.server.RealControllers, "real-controllers", false, "run the real kube-scheduler and kube-controller-manager")
	flags.StringVar(&f.server.Kubeconfig, "kubeconfig", "", "write the kubeconfig to the new `FILE`, and remove it at the end")
	flags.StringVar(&f.server.ServiceAccount, "account", "", "hold the program to the roles of the ServiceAccount `NAMESPACE/NAME`")
	flags.Uint64Var(&f.options.Seed, "seed", 0, "the seed, `N` (default: the scenario's, or 1)")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "print each event as it happens, to standard error")
	reportFlag(command, &f.folder)
	registerRunOptions(command, &f.options.Options, &f.dump)
	return command
}

func (f *serveFlags) serve(command *cobra.Command, arguments []string) error {
	arguments, program, err := splitAtDash(command, arguments)
	if err != nil {
		return err
	}
	if f.server.Speed == 0 {
		return errors.New("--speed must be at least 1")
	}
	f.input.hasProgram, f.input.forOpenShift, f.options.Updaters = len(program) > 0, true, updaters.All()
	scenario, err := f.input.scenario(arguments)
	if err != nil {
		return err
	}
	if err := cmp.Or(checkOutput("--dump", f.dump, scenario, arguments), checkReportFolder(f.folder)); err != nil {
		return err
	}
	stderr := command.ErrOrStderr()
	f.server.Progress, f.server.Restartable = stderr, len(program) > 0
	f.server.Program = func(ctx context.Context, access live.Access) error { return attend(ctx, access, program, stderr) }
	if f.options.Server, err = live.NewServer(f.server); err != nil {
		return err
	}
	if f.options.MustFinish = len(f.input.to) > 0; f.verbose {
		f.options.OnEvent = reports.EventPrinter(stderr)
	}
	results, keep := &reports.Results{}, func(*scenarios.Result) {}
	if f.folder != "" {
		keep = results.RecordLive(&f.options.Options)
	}
	fmt.Fprintln(stderr, "Setting the cluster up, and starting its API server...")
	run, err := scenarios.Serve(scenario, f.options)
	if err != nil {
		return err
	}
	results.Runs = append(results.Runs, run)
	keep(run)
	// The run cannot be repeated, so one report's failure must not cost the others.
	err = errors.Join(saveWith(command, f.folder, results.Save), writeResults(command, results, f.output.value))
	if f.dump != "" {
		err = errors.Join(err, saveDump(f.dump, run))
	}
	return cmp.Or(err, statusOf(results.Verdict()))
}

// splitAtDash parts the scenario from the program and its arguments.
func splitAtDash(command *cobra.Command, all []string) (arguments, program []string, err error) {
	arguments = all
	if dash := command.ArgsLenAtDash(); dash >= 0 {
		if arguments, program = all[:dash], all[dash:]; len(program) == 0 || program[0] == "" {
			return nil, nil, errors.New("a COMMAND must follow --")
		}
	}
	// The server's programs may include kubectl.
	if len(program) > 0 && program[0] != "kubectl" {
		if _, err := exec.LookPath(program[0]); err != nil {
			return nil, nil, fmt.Errorf("the COMMAND cannot be run: %w", err)
		}
	}
	if len(arguments) > 1 {
		return nil, nil, fmt.Errorf("serve takes one scenario, not %s: put -- before a COMMAND", strings.Join(arguments, " and "))
	}
	return arguments, program, nil
}

// attend runs the program or, if there is none, waits for Ctrl-C.
func attend(life context.Context, access live.Access, program []string, stderr io.Writer) error {
	ctx, stop := signal.NotifyContext(life, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if len(program) == 0 {
		fmt.Fprintf(stderr, "The cluster is open. Press Ctrl-C for the report.\n  export KUBECONFIG=%s\n", shell.Join(access.Kubeconfig))
		<-ctx.Done()
		return nil
	}
	// Through env, the program is looked up in the PATH that it gets.
	process := exec.CommandContext(ctx, "/usr/bin/env", append([]string{"--"}, program...)...)
	process.Env, process.Stdout, process.Stderr, process.WaitDelay = access.Environment, stderr, stderr, windUp
	// A terminal stops a process group that reads from it without being its own.
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		process.Stdin = os.Stdin
	}
	err := runGroup(life, process)
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("%s was interrupted", shell.Join(program...))
	case err != nil:
		return fmt.Errorf("%s failed: %w", shell.Join(program...), err)
	}
	return nil
}
