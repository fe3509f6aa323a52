//go:build linux

package e2e

import (
	"cmp"
	"net"
	"net/url"
	"sync"
	"testing"
)

// A relay forwards TCP on loopback until it falls silent, as a lost machine does. From then on it
// neither reads nor writes, and keeps its sockets open. Keepalives still see a live peer.
type relay struct {
	// url is the target's URL, with the relay's address.
	url string

	mu      sync.Mutex
	route   *route // of the connections to come
	sockets []net.Conn
}

// A route is the way to one target. All of its connections fall silent together.
type route struct {
	address string
	sent    int // bytes that went toward the target
	limit   int // the value of sent at which it falls silent, or 0 for never
	silent  bool
	// onlyOne says that the limit silences just the connection that reaches it, and is then lifted.
	onlyOne bool
}

func startRelay(t *testing.T, target string) *relay {
	t.Helper()
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	u, err := url.Parse(target)
	check(t, err)
	u.Host = socket.Addr().String()
	r := &relay{url: u.String()}
	r.leadTo(t, target)
	t.Cleanup(func() {
		socket.Close()
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, conn := range r.sockets {
			conn.Close()
		}
	})
	go func() {
		for {
			front, err := socket.Accept()
			if err != nil {
				return
			}
			go r.connect(front)
		}
	}()
	return r
}

// leadTo sends later connections to a target, as a changed DNS record does. Earlier ones stay as they are.
func (r *relay) leadTo(t *testing.T, target string) {
	t.Helper()
	u, err := url.Parse(target)
	check(t, err)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.route = &route{address: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "5432"))}
}

// inspect calls fn with the present route, which it may change.
func (r *relay) inspect(fn func(*route)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	fn(r.route)
}

func (r *relay) fallSilent() { r.inspect(func(way *route) { way.silent = true }) }

// fallSilentAfter lets so many more bytes go toward the target.
func (r *relay) fallSilentAfter(bytes int) {
	r.inspect(func(way *route) { way.limit = way.sent + bytes })
}

// loseOneAfter is fallSilentAfter for just the connection that sends the last of those bytes.
func (r *relay) loseOneAfter(bytes int) {
	r.inspect(func(way *route) { way.limit, way.onlyOne = way.sent+bytes, true })
}

// reachedLimit reports whether the bytes of fallSilentAfter or loseOneAfter have passed.
func (r *relay) reachedLimit() (reached bool) {
	r.inspect(func(way *route) { reached = way.limit == 0 })
	return reached
}

func (r *relay) bytesSent() (sent int) {
	r.inspect(func(way *route) { sent = way.sent })
	return sent
}

func (r *relay) connect(front net.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sockets = append(r.sockets, front)
	if r.route.silent {
		return
	}
	back, err := net.Dial("tcp", r.route.address)
	if err != nil {
		front.Close()
		return
	}
	r.sockets = append(r.sockets, back)
	f := &flow{route: r.route}
	go r.pipe(f, back, front, true)
	go r.pipe(f, front, back, false)
}

// A flow is one connection through the relay.
type flow struct {
	route  *route
	silent bool
}

func (r *relay) pipe(f *flow, to, from net.Conn, toTarget bool) {
	buffer := make([]byte, 64<<10)
	for {
		n, readErr := from.Read(buffer)
		n, silent := r.admit(f, n, toTarget)
		_, writeErr := to.Write(buffer[:n])
		if silent {
			return
		}
		if readErr != nil || writeErr != nil {
			to.Close()
			from.Close()
			return
		}
	}
}

// admit returns how many of n bytes may pass, and whether the connection is silent after them.
func (r *relay) admit(f *flow, n int, toTarget bool) (passed int, silent bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	way := f.route
	if f.silent || way.silent {
		return 0, true
	}
	if toTarget {
		if way.limit > 0 && way.sent+n >= way.limit {
			n, way.limit = way.limit-way.sent, 0
			f.silent, way.silent = true, !way.onlyOne
		}
		way.sent += n
	}
	return n, f.silent
}
