// The arithmetic of Fourier transforms: butterflies in registers, and the steps around real transforms.

template <class T> INLINE Complex<T> conjugated(Complex<T> z) { return {z.re, -z.im}; }

// Exchanging the parts before and after a forward transform makes it the inverse, less its scale.
template <class T> INLINE Complex<T> swapped(Complex<T> z) { return {z.im, z.re}; }

// A product with fused multiply-adds, unlike that of an expression.
template <class T> INLINE Complex<T> times(Complex<T> a, Complex<T> b) {
    return {fma(a.re, b.re, -(a.im * b.im)), fma(a.re, b.im, a.im * b.re)};
}

template <class T> INLINE Complex<T> times_plus(Complex<T> a, Complex<T> b, Complex<T> c) {
    return {fma(a.re, b.re, fma(-a.im, b.im, c.re)), fma(a.re, b.im, fma(a.im, b.re, c.im))};
}

constexpr __device__ int common_divisor(int a, int b) { return b ? common_divisor(b, a % b) : a; }
constexpr __device__ int least_factor(int n, int from = 2) { return n % from ? least_factor(n, from + 1) : from; }

// exp(-2πi k / n) for 0 < k < n / 2, correctly rounded, for 9, 16 and each odd prime n in turn.
constexpr __device__ c64 ROOTS[] = {
    // 3
    {-0.5, -0.8660254037844386},
    // 5
    {0.30901699437494745, -0.9510565162951535}, {-0.8090169943749475, -0.5877852522924731},
    // 7
    {0.6234898018587335, -0.7818314824680298}, {-0.2225209339563144, -0.9749279121818236},
    {-0.9009688679024191, -0.4338837391175581},
    // 9
    {0.766044443118978, -0.6427876096865394}, {0.17364817766693036, -0.984807753012208},
    {-0.5, -0.8660254037844386}, {-0.9396926207859084, -0.3420201433256687},
    // 11
    {0.8412535328311812, -0.5406408174555976}, {0.41541501300188644, -0.9096319953545183},
    {-0.14231483827328514, -0.9898214418809327}, {-0.6548607339452851, -0.7557495743542583},
    {-0.9594929736144974, -0.28173255684142967},
    // 13
    {0.8854560256532099, -0.46472317204376856}, {0.5680647467311558, -0.8229838658936564},
    {0.12053668025532305, -0.992708874098054}, {-0.3546048870425356, -0.9350162426854148},
    {-0.7485107481711011, -0.6631226582407952}, {-0.970941817426052, -0.23931566428755777},
    // 16
    {0.9238795325112867, -0.3826834323650898}, {0.7071067811865476, -0.7071067811865476},
    {0.3826834323650898, -0.9238795325112867}, {0, -1},
    {-0.3826834323650898, -0.9238795325112867}, {-0.7071067811865476, -0.7071067811865476},
    {-0.9238795325112867, -0.3826834323650898},
    // 17
    {0.9324722294043558, -0.3612416661871529}, {0.7390089172206591, -0.6736956436465572},
    {0.44573835577653825, -0.8951632913550623}, {0.092268359463302, -0.9957341762950345},
    {-0.2736629900720829, -0.961825643172819}, {-0.6026346363792564, -0.7980172272802395},
    {-0.8502171357296141, -0.5264321628773558}, {-0.9829730996839018, -0.18374951781657034},
    // 19
    {0.9458172417006346, -0.3246994692046835}, {0.7891405093963936, -0.6142127126896678},
    {0.5469481581224269, -0.8371664782625285}, {0.24548548714079915, -0.9694002659393304},
    {-0.08257934547233232, -0.9965844930066698}, {-0.4016954246529695, -0.9157733266550574},
    {-0.6772815716257411, -0.7357239106731316}, {-0.8794737512064891, -0.47594739303707356},
    {-0.9863613034027223, -0.1645945902807339},
    // 23
    {0.9629172873477992, -0.2697967711570243}, {0.8544194045464886, -0.5195839500354336},
    {0.6825531432186541, -0.7308359642781241}, {0.46006503773115215, -0.8878852184023752},
    {0.20345601305263378, -0.9790840876823229}, {-0.06824241336467098, -0.9976687691905392},
    {-0.33487961217098616, -0.9422609221188205}, {-0.5766803221148672, -0.816969893010442},
    {-0.7757112907044198, -0.6310879443260528}, {-0.917211301505453, -0.39840108984624145},
    {-0.9906859460363308, -0.1361666490962466},
    // 29
    {0.9766205557100867, -0.21497044021102407}, {0.907575419670957, -0.4198891015602646},
    {0.7960930657056438, -0.6051742151937651}, {0.6473862847818277, -0.7621620551276365},
    {0.46840844069979015, -0.8835120444460229}, {0.2675283385292208, -0.9635499925192229},
    {0.054138908585417526, -0.9985334138511238}, {-0.16178199655276473, -0.9868265225415261},
    {-0.37013815533991434, -0.9289767198167914}, {-0.5611870653623824, -0.8276889981568906},
    {-0.7259954919231308, -0.6876994588534233}, {-0.8568571761675893, -0.5155538571770217},
    {-0.9476531711828025, -0.31930153013597995}, {-0.9941379571543596, -0.10811901842394177},
    // 31
    {0.9795299412524945, -0.2012985200886601}, {0.9189578116202306, -0.39435585511331855},
    {0.8207634412072763, -0.5712682150947923}, {0.6889669190756865, -0.72479278722912},
    {0.5289640103269625, -0.8486442574947509}, {0.3473052528448203, -0.9377521321470804},
    {0.15142777750457667, -0.9884683243281114}, {-0.05064916883871271, -0.9987165071710528},
    {-0.25065253225872053, -0.9680771188662043}, {-0.4403941515576343, -0.8978045395707417},
    {-0.6121059825476628, -0.7907757369376985}, {-0.7587581226927909, -0.6513724827222223},
    {-0.8743466161445821, -0.48530196253108104}, {-0.9541392564000488, -0.29936312297335793},
    {-0.9948693233918952, -0.10116832198743218},
};

constexpr __device__ int first_root(int n) {
    int first = 0;
    for (int earlier = 3; earlier < n; ++earlier) {
        if (least_factor(earlier) == earlier || earlier == 9 || earlier == 16) first += (earlier - 1) / 2;
    }
    return first;
}

// exp(-2πi k / N), where `k` is known to the compiler and is no multiple of N / 2.
template <class T, int N> INLINE Complex<T> root_of_unity(int k) {
    if constexpr (N == 4 || N == 8) {
        return root_of_unity<T, 16>(16 / N * k);
    } else {
        constexpr int FIRST = first_root(N);
        const bool is_past_half = 2 * (k % N) > N;
        const c64 root = ROOTS[FIRST + (is_past_half ? N - k % N : k % N) - 1];
        return {T(root.re), T(is_past_half ? -root.im : root.im)};
    }
}

// The forward transform of RADIX points, in place.
template <class T, int RADIX> INLINE void butterfly(Complex<T> (&points)[RADIX]) {
    using C = Complex<T>;
    if constexpr (RADIX == 2) {
        const C first = points[0];
        points[0] = first + points[1];
        points[1] = first - points[1];
    } else if constexpr (RADIX > 2 && least_factor(RADIX < 2 ? 2 : RADIX) == RADIX) {
        // Points `j` and `RADIX - j` meet conjugate roots, so their sum takes a cosine and their difference a sine.
        constexpr int HALF = RADIX / 2;
        const C first = points[0];
        C sums[HALF], differences[HALF];
        UNROLLED(j, HALF) {
            sums[j] = points[j + 1] + points[RADIX - 1 - j];
            differences[j] = points[j + 1] - points[RADIX - 1 - j];
            points[0] = points[0] + sums[j];
        }
        UNROLLED(k, HALF) {
            C even = first, odd;
            UNROLLED(j, HALF) {
                const C root = root_of_unity<T, RADIX>((j + 1) * (k + 1)), term = differences[j];
                even = {fma(root.re, sums[j].re, even.re), fma(root.re, sums[j].im, even.im)};
                odd = j == 0 ? C{-root.im * term.im, root.im * term.re}
                             : C{fma(-root.im, term.im, odd.re), fma(root.im, term.re, odd.im)};
            }
            points[k + 1] = even + odd;
            points[RADIX - 1 - k] = even - odd;
        }
    } else if constexpr (RADIX > 2) {
        // Transforms of columns and then of rows. If their lengths are coprime, Good and Thomas's order of the
        // points needs no roots in between.
        constexpr int ROWS = RADIX > 8 && RADIX % 4 == 0 ? 4 : least_factor(RADIX), COLUMNS = RADIX / ROWS;
        constexpr bool COPRIME = common_divisor(ROWS, COLUMNS) == 1;
        C rows[ROWS][COLUMNS];
        UNROLLED(c, COLUMNS) {
            C column[ROWS];
            UNROLLED(r, ROWS) column[r] = points[(r * COLUMNS + c * (COPRIME ? ROWS : 1)) % RADIX];
            butterfly(column);
            UNROLLED(r, ROWS) {
                rows[r][c] = column[r];
                if constexpr (!COPRIME) {
                    if (4 * r * c == RADIX) rows[r][c] = conjugated(swapped(column[r]));
                    else if (r * c > 0) rows[r][c] = times(column[r], root_of_unity<T, RADIX>(r * c));
                }
            }
        }
        UNROLLED(r, ROWS) butterfly(rows[r]);
        UNROLLED(k, RADIX) points[k] = rows[k % ROWS][COPRIME ? k % COLUMNS : k / ROWS];
    }
}

// A real line of even length `n` is transformed as `n / 2` complex points, each a pair of neighbours. This gives
// its frequency `k` from the pairs' frequencies `k` and `n / 2 - k`, and from exp(-2πi k / n).
template <class T> INLINE Complex<T> untangled(Complex<T> own, Complex<T> mirror, Complex<T> root, bool is_end) {
    const Complex<T> even = own + conjugated(mirror), odd = own - conjugated(mirror);
    const Complex<T> twice = times_plus(root, conjugated(swapped(odd)), even);
    return {twice.re * T(0.5), is_end ? T(0) : twice.im * T(0.5)};
}

// The way back, to twice the pairs' frequency `k`.
template <class T> INLINE Complex<T> tangled(Complex<T> own, Complex<T> mirror, Complex<T> root, bool is_end) {
    if (is_end) own.im = mirror.im = 0;
    const Complex<T> even = own + conjugated(mirror), odd = own - conjugated(mirror);
    return times_plus(conjugated(root), swapped(conjugated(odd)), even);
}

// Frequency `k` of a real line of odd length `n`, from the lesser of its frequencies `k` and `n - k`.
template <class T, class Index> INLINE Complex<T> reflected(Complex<T> kept, Index k, Index n) {
    return {kept.re, k == 0 ? T(0) : k > n - k ? -kept.im : kept.im};
}
