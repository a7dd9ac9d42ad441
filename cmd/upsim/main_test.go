package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"upsim": main})
}

// TestScripts runs testdata/script. Beside what testscript gives, a script has:
//
//	upsim ARGS             the program; `exec upsim ARGS &` puts it in the background
//	exits N PROGRAM ARGS   runs a program, which must end with status N
//	distinct KEY FILE N    a JSON file must have N different values under that key
//	[corpus], $CORPUS      whether UPSIM_CORPUS is set, and its folder
//	[envtest]              whether a real API server may be used
//	$CHECKOUT, $EXAMPLE    the root of the repository, and scenarios/example
func TestScripts(t *testing.T) {
	params := scriptParams()
	params.Dir = filepath.Join("testdata", "script")
	testscript.Run(t, params)
}

func scriptParams() testscript.Params {
	return testscript.Params{
		Setup:              setUpScript,
		Condition:          scriptCondition,
		RequireUniqueNames: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":    exits,
			"distinct": distinct,
		},
	}
}

func setUpScript(env *testscript.Env) error {
	checkout, err := filepath.Abs(filepath.Join("..", ".."))
	if err != nil {
		return err
	}
	env.Setenv("CHECKOUT", checkout)
	env.Setenv("EXAMPLE", filepath.Join(checkout, "scenarios", "example"))
	env.Setenv("CORPUS", os.Getenv("UPSIM_CORPUS"))
	// Lines stay whole, for the patterns. A script that tests the wrapping sets its own width.
	env.Setenv("COLUMNS", "2000")
	// These lead to the programs of envtest.
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "KUBEBUILDER_ASSETS"} {
		if value := os.Getenv(name); value != "" {
			env.Setenv(name, value)
		}
	}
	// No script may find the cluster of whoever runs it.
	env.Setenv("KUBECONFIG", filepath.Join(env.WorkDir, "no-kubeconfig"))
	return nil
}

func scriptCondition(name string) (bool, error) {
	switch name {
	case "corpus":
		return os.Getenv("UPSIM_CORPUS") != "", nil
	case "envtest":
		return os.Getenv("UPSIM_ENVTEST") != "" || os.Getenv("KUBEBUILDER_ASSETS") != "", nil
	default:
		return false, fmt.Errorf("unknown condition %q", name)
	}
}

func exits(script *testscript.TestScript, negated bool, arguments []string) {
	if negated || len(arguments) < 2 {
		script.Fatalf("usage: exits STATUS PROGRAM [ARGUMENT...]")
	}
	status := 0
	err := script.Exec(arguments[1], arguments[2:]...)
	if failure, ended := errors.AsType[*exec.ExitError](err); ended {
		status = failure.ExitCode()
	} else {
		script.Check(err)
	}
	if strconv.Itoa(status) != arguments[0] {
		script.Fatalf("exit status %d, want %s", status, arguments[0])
	}
}

func distinct(script *testscript.TestScript, negated bool, arguments []string) {
	if negated || len(arguments) != 3 {
		script.Fatalf("usage: distinct KEY FILE COUNT")
	}
	values := regexp.MustCompile(`"`+regexp.QuoteMeta(arguments[0])+`": .*`).FindAllString(script.ReadFile(arguments[1]), -1)
	slices.Sort(values)
	if values = slices.Compact(values); strconv.Itoa(len(values)) != arguments[2] {
		script.Fatalf("want %s different values, got %q", arguments[2], values)
	}
}
