//go:build linux

package e2e

import (
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
)

// A tap sees each piece of one connection's traffic, and returns how many of its bytes to pass on.
// Fewer than all cuts the connection.
type tap func(toServer bool, data []byte) int

// A proxy relays TCP on loopback, and cuts it where a test says.
type proxy struct {
	// url is the target's URL, with the proxy's address.
	url  string
	cuts atomic.Int64
}

func startProxy(t *testing.T, target string, newTap func() tap) *proxy {
	t.Helper()
	u, err := url.Parse(target)
	check(t, err)
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { socket.Close() })
	backend := u.Host
	if u.Port() == "" {
		backend += ":5432"
	}
	u.Host, u.RawQuery = socket.Addr().String(), "sslmode=disable" // a tap must see plain text
	if u.Scheme == "http" {
		u.RawQuery = ""
	}
	p := &proxy{url: u.String()}
	go func() {
		for {
			front, err := socket.Accept()
			if err != nil {
				return
			}
			go p.relay(front, backend, newTap())
		}
	}()
	return p
}

func (p *proxy) relay(front net.Conn, backend string, see tap) {
	defer front.Close()
	back, err := net.Dial("tcp", backend)
	if err != nil {
		return
	}
	var mu sync.Mutex
	pipe := func(to, from net.Conn) {
		defer to.Close()
		defer from.Close()
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			mu.Lock()
			pass := see(to == back, buffer[:n])
			mu.Unlock()
			if pass < n {
				p.cuts.Add(1)
			}
			if _, err := to.Write(buffer[:pass]); err != nil || pass < n {
				return
			}
		}
	}
	go pipe(back, front)
	pipe(front, back)
}
