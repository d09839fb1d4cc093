{yaql: {expression: "switch($.data[0] => $.data[0].join(',').split('\\n')[1], true => $.data[1])", data: [{get_attr: [made_from, removed_rsrc_list]}, {get_param: image}]}}
