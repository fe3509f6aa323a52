package client

import (
	"context"
	"crypto/rand"
	"time"

	"connectrpc.com/connect/v2"
	"github.com/cenkalti/backoff/v5"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/folderd/folderd/internal/fault"
)

// retryThrough makes each unary call as one or more calls through rpc.
func retryThrough(rpc *connect.Client, retries int) connect.ClientInterceptor {
	return func(next connect.ClientFunc) connect.ClientFunc {
		return func(ctx context.Context, spec connect.Spec) (connect.ClientStream, error) {
			if spec.StreamType != connect.StreamTypeUnary {
				return next(ctx, spec)
			}
			return &retriedCall{ctx: ctx, rpc: rpc, spec: spec, retries: retries}, nil
		}
	}
}

// A retriedCall keeps the request that it is given, and sends it when it is asked for the reply.
type retriedCall struct {
	ctx     context.Context
	rpc     *connect.Client
	spec    connect.Spec
	retries int
	request proto.Message
}

func (*retriedCall) SendHeaders() error { return nil }
func (*retriedCall) CloseSend() error   { return nil }
func (*retriedCall) Close() error       { return nil }

func (c *retriedCall) Send(request any) error {
	c.request = request.(proto.Message)
	return nil
}

func (c *retriedCall) Receive(reply any) error {
	request, hasID := withRequestID(c.request)
	safeToRepeat := hasID || c.spec.IdempotencyLevel != connect.IdempotencyUnknown
	pauses := newPauses()
	for attempt := 0; ; attempt++ {
		err := c.rpc.CallUnary(c.ctx, c.spec, request, reply)
		again := fault.RateLimited.Is(err) || safeToRepeat && fault.Unavailable.Is(err)
		if !again || attempt == c.retries {
			return err
		}
		if ended := sleep(c.ctx, pauses.NextBackOff()); ended != nil {
			return ended
		}
	}
}

// withRequestID fills in an empty request_id, and reports whether this kind of request takes one.
// It works on a copy, so that a caller who sends one request twice gets two writes.
func withRequestID(request proto.Message) (proto.Message, bool) {
	field := request.ProtoReflect().Descriptor().Fields().ByName("request_id")
	if field == nil || request.ProtoReflect().Has(field) {
		return request, field != nil
	}
	return withField(request, field.Name(), rand.Text()), true
}

// withField returns a copy of a request, which may be nil, with one text field set.
func withField[M proto.Message](request M, name protoreflect.Name, value string) M {
	copied := request.ProtoReflect().New()
	proto.Merge(copied.Interface(), request)
	copied.Set(copied.Descriptor().Fields().ByName(name), protoreflect.ValueOfString(value))
	return copied.Interface().(M)
}

func newPauses() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{
		InitialInterval: 50 * time.Millisecond, Multiplier: 2, MaxInterval: 5 * time.Second, RandomizationFactor: 0.5,
	}
}

// sleep waits, unless ctx ends first.
func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return contextError(ctx)
	}
}
