use std::ptr;

use af::*;

use super::{Grid, places};
use crate::support::{Af, call, make};

#[test]
fn unwrap_lays_patches_out_and_wrap_adds_them_up() {
    let image = Af::new(&[1, 2, 3, 4, 5, 6], &[3, 2]);
    let columns = make!(af_unwrap(image.0, 2, 2, 2, 1, 1, 0, true)).unwrap();
    assert_eq!(
        (columns.dims(), columns.items::<i32>()),
        ([4, 2, 1, 1], vec![0, 1, 0, 4, 2, 3, 5, 6])
    );
    let back = make!(af_wrap(columns.0, 3, 2, 2, 2, 2, 1, 1, 0, true)).unwrap();
    assert_eq!((back.dims(), back.items::<i32>()), (image.dims(), image.items()));

    let images = Af::new(&[1, 2, 3, 4, 5, 6], &[1, 3, 2]);
    let rows = make!(af_unwrap(images.0, 1, 2, 1, 1, 0, 1, false)).unwrap();
    let expected = vec![0, 1, 2, 3, 1, 2, 3, 0, 0, 4, 5, 6, 4, 5, 6, 0];
    assert_eq!((rows.dims(), rows.items::<i32>()), ([4, 2, 2, 1], expected));
    let sums = make!(af_wrap(rows.0, 1, 3, 1, 2, 1, 1, 0, 1, false)).unwrap();
    assert_eq!((sums.dims(), sums.items::<i32>()), ([1, 3, 2, 1], vec![2, 4, 6, 8, 10, 12]));
}

#[test]
fn wrap_v2_adds_to_a_part_of_an_array() {
    let (patch, whole) = (Af::column(&[7, 1, 2, 7]), Af::column(&[10, 20, 30]));
    let wrap = |out: &mut af_array| call!(af_wrap_v2(out, patch.0, 2, 1, 4, 1, 1, 1, 1, 0, true));
    let mut new = ptr::null_mut();
    wrap(&mut new).unwrap();
    assert_eq!(Af(new).items::<i32>(), [1, 2]);
    let mut part =
        make!(af_index(whole.0, 1, &af_seq { begin: 1.0, end: 2.0, step: 1.0 })).unwrap();
    wrap(&mut part.0).unwrap();
    assert_eq!(whole.items::<i32>(), [10, 21, 32]);
    assert_eq!(wrap(&mut Af::column(&[0; 3]).0), Err(AF_ERR_SIZE));
    assert_eq!(wrap(&mut Af::column(&[0u8; 2]).0), Err(AF_ERR_DIFF_TYPE));
}

#[test]
fn windows_that_do_not_fit_are_refused() {
    let (x, vast) = (Af::new(&[0.0f32; 4], &[2, 2]), dim_t::MAX);
    let unwrap =
        |window, stride, padding| make!(af_unwrap(x.0, window, 1, stride, 1, padding, 0, true));
    for refused in
        [unwrap(3, 1, 0), unwrap(0, 1, 0), unwrap(1, 0, 0), unwrap(1, 1, 1), unwrap(1, 1, -1)]
    {
        assert_eq!(refused.unwrap_err(), AF_ERR_ARG);
    }
    assert_eq!(unwrap(vast, 1, vast - 1).unwrap_err(), AF_ERR_SIZE);
    assert_eq!(unwrap(2, vast, 0).unwrap().dims(), [2, 2, 1, 1]);
    assert_eq!(make!(af_wrap(x.0, 2, 2, 2, 2, 1, 1, 0, 0, true)).unwrap_err(), AF_ERR_SIZE);
    assert_eq!(make!(af_wrap(x.0, 2, 2, 2, 1, 1, 1, vast, vast, true)).unwrap_err(), AF_ERR_SIZE);
    assert_eq!(
        make!(af_wrap(ptr::null_mut(), 2, 2, 2, 1, 1, 1, 0, 0, true)).unwrap_err(),
        AF_ERR_ARG
    );
}

#[test]
fn a_layer_and_its_gradients_follow_strides_paddings_and_dilations() {
    let (strides, paddings, dilations) = ([2, 1], [1, 2], [1, 2]);
    let (signal, filter) = (Grid::varied([5, 4, 2, 2]), Grid::varied([2, 3, 2, 3]));
    let incoming = Grid::varied([3, 4, 3, 2]);
    // Each product of the layer, as places in the signal, the filter and the output.
    let products = Vec::from_iter(places(incoming.dims).flat_map(|out @ [x, y, f, n]| {
        places([2, 3, 2, 1]).map(move |[i, j, c, _]| {
            let along =
                |dim: usize, stop, tap| stop * strides[dim] + tap * dilations[dim] - paddings[dim];
            [[along(0, x, i), along(1, y, j), c, n], [1 - i, 2 - j, c, f], out]
        })
    }));
    let grids = [&signal, &filter, &incoming];
    let from_the_others = |wanted: usize| {
        let (a, b) = ((wanted + 1) % 3, (wanted + 2) % 3);
        Grid::from_fn(grids[wanted].dims, |at| {
            let terms = products.iter().filter(|product| product[wanted] == at);
            terms.map(|product| grids[a].at(product[a]) * grids[b].at(product[b])).sum()
        })
    };

    let [x, h, g] = grids.map(Grid::handle);
    let [s, p, d] = [&strides, &paddings, &dilations].map(|pair| pair.as_ptr());
    let y = make!(af_convolve2_nn(x.0, h.0, 2, s, 2, p, 2, d)).unwrap();
    let gradient =
        |kind| make!(af_convolve2_gradient_nn(g.0, x.0, h.0, y.0, 2, s, 2, p, 2, d, kind));
    from_the_others(0).assert_is(&gradient(AF_CONV_GRADIENT_DATA).unwrap());
    from_the_others(1).assert_is(&gradient(AF_CONV_GRADIENT_FILTER).unwrap());
    from_the_others(2).assert_is(&y);

    assert_eq!(gradient(4).unwrap_err(), AF_ERR_ARG);
    assert_eq!(
        make!(af_convolve2_nn(x.0, h.0, 2, [0, 1].as_ptr(), 2, p, 2, d)).unwrap_err(),
        AF_ERR_ARG
    );
    assert_eq!(make!(af_convolve2_nn(x.0, g.0, 2, s, 2, p, 2, d)).unwrap_err(), AF_ERR_SIZE);
    assert_eq!(
        make!(af_convolve2_nn(x.0, h.0, 2, s, 2, p, 2, [9, 9].as_ptr())).unwrap_err(),
        AF_ERR_SIZE
    );
    let wrong = make!(af_convolve2_gradient_nn(
        g.0,
        x.0,
        h.0,
        y.0,
        2,
        d,
        2,
        p,
        2,
        d,
        AF_CONV_GRADIENT_DATA
    ));
    assert_eq!(wrong.unwrap_err(), AF_ERR_SIZE);
}
