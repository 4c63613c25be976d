// Requests to Python and their replies (see session.py). A stroke stays in the browser's storage
// until Python replies, so one that is drawn while the kernel is down reaches the next pad.

const REPLY_TIMEOUT_MS = 3000;

class KernelConnection {
  /** `onUpdate(message, request)` receives each diff in order, and the request it answers. */
  constructor(model, { onUpdate, onTimeout }) {
    this.model = model;
    this.onUpdate = onUpdate;
    this.onTimeout = onTimeout;
    this.viewId = Math.random().toString(36).slice(2, 8);
    this.requestCount = 0;
    this.pendingRequests = new Map();
    this.expectedSequenceNumber = 0;
  }

  /** Send `request`. The optional `preview` is removed when the reply arrives. */
  sendRequest(request, preview) {
    request = { requestId: `${this.viewId}${this.requestCount++}`, ...request };
    const timer = setTimeout(() => this.onTimeout(request), REPLY_TIMEOUT_MS);
    this.pendingRequests.set(request.requestId, { action: request.action, preview, timer });
    if (request.action === "add") {
      this.updateOutbox((requests) => ({ ...requests, [request.requestId]: request }));
    }
    try {
      this.model.send(request);
    } catch (error) {
      // A restart of the kernel closes the channel. The timer reports that to the user.
      console.warn("sketchpgm: cannot reach the kernel", error);
    }
  }

  hasPendingRequest(action) {
    return [...this.pendingRequests.values()].some((request) => request.action === action);
  }

  handleMessage(message) {
    const request = this.pendingRequests.get(message.requestId);
    this.pendingRequests.delete(message.requestId);
    clearTimeout(request?.timer);
    request?.preview?.remove();
    if (request?.action === "add") {
      this.updateOutbox(({ [message.requestId]: _, ...remainingRequests }) => remainingRequests);
    }
    if (message.sequenceNumber !== 0 && message.sequenceNumber !== this.expectedSequenceNumber) {
      // A diff was lost. Request the full state once, and ignore diffs until it arrives.
      if (this.expectedSequenceNumber) this.sendRequest({ action: "sync" });
      this.expectedSequenceNumber = 0;
      return;
    }
    this.expectedSequenceNumber = message.sequenceNumber + 1;
    this.onUpdate(message, request);
    if (!this.outboxKey && message.status.draftKey) {
      this.outboxKey = `sketchpgm-outbox-${message.status.draftKey}`;
      for (const unsent of Object.values(this.updateOutbox((requests) => requests))) {
        this.sendRequest(unsent);
      }
    }
  }

  /** Replace the stored requests, by id, with the result of `update`, and return that. */
  updateOutbox(update) {
    if (!this.outboxKey) return {};
    try {
      const requests = update(JSON.parse(localStorage.getItem(this.outboxKey)) ?? {});
      if (!Object.keys(requests).length) localStorage.removeItem(this.outboxKey);
      else localStorage.setItem(this.outboxKey, JSON.stringify(requests));
      return requests;
    } catch (error) {
      // The storage may be full or disabled, and drawing must work without it.
      console.warn("sketchpgm: cannot store unsent strokes", error);
      return {};
    }
  }
}
