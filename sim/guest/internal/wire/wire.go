// Package wire has the messages between upsim and a guest. Neither module may
// import the other, so each has this file, and a test keeps the two the same.
//
// The messages are gob, and alternate: upsim sends an Order, and the guest
// answers with a Report. Between a Report and the next Order the guest's clock stands still.
package wire

import "time"

// Version changes whenever the two sides would misunderstand each other.
const Version = 1

// Never is the time of a timer that is not set.
const Never time.Duration = 1<<63 - 1

// Variable is in the environment of a program that upsim has started. Its value is
// a date in Unix nanoseconds, which the exact mode gives to package initializers.
const Variable = "UPSIM_GUEST"

// The descriptors on which a program reads orders and writes reports.
const (
	OrdersFile  = 3
	ReportsFile = 4
)

// Order is what a guest is to do next. Its times count from Start.Origin.
type Order struct {
	// Start is set in the first order.
	Start *Start
	// Now is when Reply and Stop take effect.
	Now   time.Duration
	Reply *Reply
	// Stop cancels the guest's context.
	Stop bool
	// Until is how far the guest's clock may run, if it has nothing to report sooner.
	Until time.Duration
}

// Start says who the guest is.
type Start struct {
	Version int
	Origin  time.Time
	Seed    uint64
	Pod     Pod
}

// Pod is where a guest runs. It is empty for a guest that runs in none.
type Pod struct {
	Namespace, Name, Node, ServiceAccount string
	Args, Env                             []string
}

// Request is an HTTP request to the API server.
type Request struct {
	ID                  int
	Method, URL         string
	ContentType, Accept string
	UserAgent           string
	Body                []byte
}

// Reply answers a request, or continues the body of a watch.
type Reply struct {
	ID int
	// Code and Header are set in a request's first reply. Header has a name and a value in each entry.
	Code   int
	Header [][2]string
	Body   []byte
	// More says that the body goes on.
	More bool
}

// Report is what a guest has done since its last.
type Report struct {
	Now time.Duration
	// Wake is when the guest's next timer fires. It is zero if the guest cannot tell.
	Wake     time.Duration
	Requests []Request
	// Dropped has the requests whose replies nobody will read.
	Dropped []int
	// Log is what a function has logged. A program logs to its own output, and sets Logged.
	Log    []byte
	Logged bool
	// Ended says that the guest has returned, with Error, or has panicked with Panic.
	Ended        bool
	Error, Panic string
	// Unfit says why the guest cannot go on in virtual time.
	Unfit string
}
