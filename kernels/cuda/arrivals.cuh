// Finding the last of several blocks to finish, so that it can join their results and none has to wait.

// The last arrival sets its counter back to zero, and a module's launches run one after another.
template <int COUNT> __device__ u32 own_counters[COUNT];

// Counts the block's arrival, after its first warp's stores. Says whether `count` blocks have now
// arrived, and then their stores are visible. The whole block must call it.
INLINE bool arrives_last(u32* counter, u32 count) {
    bool is_last = false;
    if (threadIdx.x < WARP) {
        __threadfence();
        __syncwarp();
        is_last = threadIdx.x == 0 && atomicInc(counter, count - 1) == count - 1;
        if (is_last) __threadfence();
    }
    return __syncthreads_or(is_last);
}
