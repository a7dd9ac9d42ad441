package exact

import "embed"

// release is the only one of Go whose source the edits are known to fit.
const release = "go1.26"

// edit inserts code after a piece of Go's source, which must occur exactly once.
type edit struct{ file, after, insert string }

var edits = []edit{
	// Hash keys and the heap's address are the same in every process.
	{"runtime/rand.go", "\t\t\treadTimeRandom(seed[:])\n\t\t}\n\t}\n", "clear(seed[:]);"},
	// Random numbers, and so the order of maps, of select and of timers that tie, come from the seed.
	{"runtime/rand.go", "\nfunc rand() uint64 {", "if stream := exactStream(); stream != nil { return exactDraw(stream) }"},
	{"runtime/select.go", "j := cheaprandn(uint32(norder + 1))", "; j = randn(uint32(norder + 1))"},
	{"runtime/time.go", "t.rand = cheaprand()", "; t.rand = uint32(exactDraw(&exactBubbleStream))"},
	{"crypto/internal/fips140/drbg/rand.go", "\nfunc Read(b []byte) {", "if true { exactRead(b); return }"},
	// Package initializers see the simulated date. Some seed a generator with it, and some wait until it.
	{"runtime/time.go", "\t\treturn sec, nsec, 0\n\t}\n", "if true { return exactNow() };"},
	// A goroutine runs until it blocks, however long that or a system call takes.
	{"runtime/proc.go", "\nfunc retake(now int64) uint32 {", "if true { return 0 }"},
	// But one that polls a channel lets time pass, or it would wait for ever for one that sleeps.
	{"runtime/select.go", "nsends, nrecvs int, block bool) (int, bool) {", "exactPoll();"},
	{"runtime/chan.go", "\nfunc selectnbrecv(elem unsafe.Pointer, c *hchan) (selected, received bool) {", "exactPoll();"},
	// Goroutines outside the bubble do not change the order of those in it.
	{"runtime/proc.go", "\nfunc runqput(pp *p, gp *g, next bool) {", "next = next && gp.bubble != nil"},
	{"runtime/proc.go", "if pp.schedtick%61 == 0", " && false"},
	// Who gets a mutex does not depend on how long they have really waited.
	{"runtime/sema.go", "\nfunc internal_sync_nanotime() int64 {", "if true { return 1 }"},
	// What a pool holds does not depend on when garbage was collected.
	{"sync/pool.go", "\nfunc poolCleanup() {", "if true { return }"},
	// The clock moves on while goroutines wait for a lock, or on a channel from outside the bubble.
	{"runtime/runtime2.go", "\nvar isIdleInSynctest = [len(waitReasonStrings)]bool{", "waitReasonSyncMutexLock: true, waitReasonSyncRWMutexRLock: true, " +
		"waitReasonSyncRWMutexLock: true, waitReasonSyncWaitGroupWait: true, waitReasonChanReceive: true, waitReasonChanSend: true, waitReasonSelect: true,"},
	// There is no network and no other program. Servers for metrics and probes start, and hear nothing.
	{"net/dial.go", "\nfunc (lc *ListenConfig) Listen(ctx context.Context, network, address string) (Listener, error) {",
		"if true { return &exactListener{closed: make(chan struct{})}, nil }"},
	{"net/sock_posix.go", "ctrlCtxFn func(context.Context, string, string, syscall.RawConn) error) (fd *netFD, err error) {", "if true { return nil, errExact }"},
	{"os/exec.go", "\nfunc StartProcess(name string, argv []string, attr *ProcAttr) (*Process, error) {",
		`if true { return nil, &PathError{Op: "a guest of upsim cannot start", Path: name, Err: ErrPermission} }`},
}

//go:embed added
var addedFiles embed.FS

// added has the file of addedFiles that each package gains.
var added = map[string]string{"runtime": "runtime.txt", "net": "net.txt", "crypto/internal/fips140/drbg": "drbg.txt"}
